#include "node/sinks/hdfs/faults.h"

#include <gtest/gtest.h>

namespace rollway::sinks::hdfs {
namespace {

using enum Fault::Kind;

Fault thrown(const char* exception, const std::string& message) {
  const Json remote = Json::object({{"exception", exception}, {"message", message}});
  return fault_of({403, {}, Json::object({{"RemoteException", remote}}).dump()}, "http://a");
}

TEST(HdfsFaults, TheExceptionDecidesAndNotTheStatus) {
  struct Case {
    const char* exception;
    const char* message;
    Fault::Kind kind;
    const char* part;
  };
  for (const auto& [exception, message, kind, part] : std::vector<Case>{
           {"StandbyException", "Operation category READ is not supported", kStandby,
            "http://a is a standby"},
           {"AccessControlException", "Permission denied: user=x", kRefused, "write access"},
           {"AccessControlException", "SIMPLE authentication is not enabled.", kOther, "Kerberos"},
           {"NSQuotaExceededException", "", kRefused, "raise the quota"},
           {"DSQuotaExceededException", "", kRefused, "raise the quota"},
           {"MaxDirectoryItemsExceededException", "", kRefused, "roll less often"},
           {"SafeModeException", "Name node is in safe mode.", kUnavailable, "-safemode get"},
           {"RetriableException", "Namenode is in startup mode", kUnavailable, "wait"},
           {"RetriableException", "Server too busy.", kBusy, "too busy"},
           {"FileNotFoundException", "", kNotFound, "FileNotFoundException"},
           {"InvalidToken", "token has expired", kOther, "renew"},
           {"SecurityException", "Failed to obtain user group information", kOther, R"(check "user")"},
           {"IOException", "Failed to find datanode", kOther, "no DataNode is live"},
           {"NullPointerException", "", kOther, "see its log"},
       }) {
    const Fault fault = thrown(exception, message);
    EXPECT_EQ(fault.kind, kind) << exception;
    EXPECT_NE(fault.detail.find(part), std::string::npos) << fault.detail;
  }
}

TEST(HdfsFaults, AFieldsValueInTheMessageDoesNotChangeTheKind) {
  EXPECT_EQ(thrown("FileNotFoundException", "/logs/authentication is not enabled").kind, kNotFound);
  EXPECT_EQ(thrown("AccessControlException", "Permission denied: /authentication is not enabled").kind,
            kRefused);
}

TEST(HdfsFaults, TheDetailIsOneShortLineThatEndsInTheAdvice) {
  EXPECT_EQ(thrown("IOException", "broken\n\tat org.apache.Class.method").detail,
            "http://a answers IOException: broken; see its log");
  const std::string detail = thrown("SafeModeException", "a\nb" + std::string(1000, 'x')).detail;
  EXPECT_LT(detail.size(), 300);
  EXPECT_EQ(detail.find('\n'), std::string::npos);
  EXPECT_TRUE(detail.ends_with("-safemode get"));
}

TEST(HdfsFaults, WithoutAnExceptionTheStatusDecides) {
  for (const auto& [status, kind] : std::vector<std::pair<int, Fault::Kind>>{{200, kUnavailable},
                                                                             {401, kOther},
                                                                             {400, kUnsupported},
                                                                             {403, kRefused},
                                                                             {404, kUnavailable},
                                                                             {413, kTooLarge},
                                                                             {429, kBusy},
                                                                             {503, kUnavailable}}) {
    EXPECT_EQ(fault_of({status, {}, "<html>"}, "http://a").kind, kind) << status;
  }
  EXPECT_EQ(fault_of({503, {{"retry-after", "7"}}}, "http://a").retry_after, 7s);
}

}  // namespace
}  // namespace rollway::sinks::hdfs
