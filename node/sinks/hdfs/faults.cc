#include "node/sinks/hdfs/faults.h"

#include <algorithm>
#include <array>

#include "node/sinks/common/dry_run.h"
#include "shared/base/text.h"

namespace rollway::sinks::hdfs {
namespace {

using enum Fault::Kind;

// With the server and the advice, it fits in a probe's detail.
constexpr size_t kMaxMessageSize = 170;

constexpr const char* kKerberosAdvice =
    R"(the cluster wants Kerberos, which this sink does not offer; set "delegation_token")";

// The first that matches applies. An empty exception or text matches any.
struct Rule {
  const char* exception;
  const char* text;
  Fault::Kind kind;
  const char* advice;
};

constexpr auto kRules = std::to_array<Rule>({
    {"StandbyException", "", kStandby, ""},
    {"ObserverRetryOnActiveException", "", kStandby, ""},
    {"AccessControlException", "Permission denied", kRefused, R"(give "user" write access to the folder)"},
    {"AccessControlException", "is not a directory", kRefused, R"(move that file, or change "path")"},
    {"ParentNotDirectoryException", "", kRefused, R"(move that file, or change "path")"},
    {"FileAlreadyExistsException", "not a directory", kRefused, R"(move that file, or change "path")"},
    {"QuotaExceededException", "", kRefused, "delete files, or raise the quota with hdfs dfsadmin"},
    {"QuotaByStorageTypeExceededException", "", kRefused,
     "delete files, or raise the quota with hdfs dfsadmin"},
    {"MaxDirectoryItemsExceededException", "", kRefused, R"(put the date in "path", or roll less often)"},
    {"PathComponentTooLongException", "", kRefused, R"(shorten the values in "path")"},
    {"InvalidPathException", "", kRefused, R"(change "path")"},
    {"FileNotFoundException", "", kNotFound, ""},
    {"InvalidToken", "", kOther, R"(renew or replace "delegation_token")"},
    {"SecurityException", "token", kOther, R"(renew or replace "delegation_token")"},
    {"", "authentication is not enabled", kOther, kKerberosAdvice},
    {"SecurityException", "", kOther, R"(check "user" or "delegation_token")"},
    {"SafeModeException", "", kUnavailable, "wait, or see hdfs dfsadmin -safemode get"},
    {"RetriableException", "too busy", kBusy, ""},
    {"RetriableException", "", kUnavailable, "it is starting or busy; wait"},
    {"IOException", "Failed to find datanode", kOther, "no DataNode is live; see hdfs dfsadmin -report"},
    {"IOException", "could only be", kOther, "the DataNodes are full or down; see hdfs dfsadmin -report"},
    {"IllegalArgumentException", "", kUnsupported, ""},
    {"UnsupportedOperationException", "", kUnsupported, ""},
    {"QueryParamException", "", kUnsupported, ""},
});

Fault make_fault(Fault::Kind kind, std::string_view server, std::string_view answer,
                 std::string_view advice) {
  return {kind, fmt::format("{} answers {}{}{}", server, answer, advice.empty() ? "" : "; ", advice)};
}

Fault fault_of_exception(const Json& remote, std::string_view server) {
  const std::string& exception = remote["exception"].text();
  const std::string& message = remote["message"].text();
  const auto* const rule = std::ranges::find_if(kRules, [&](const Rule& each) {
    return exception.ends_with(each.exception) && message.find(each.text) != std::string::npos;
  });
  if (rule != kRules.end() && rule->kind == kStandby)
    return {kStandby, fmt::format("{} is a standby", server)};
  // A stack trace may follow the first line.
  const std::string answer =
      one_line(fmt::format("{}: {}", exception, message.substr(0, message.find("\n\tat "))), kMaxMessageSize);
  return rule == kRules.end() ? make_fault(kOther, server, answer, "see its log")
                              : make_fault(rule->kind, server, answer, rule->advice);
}

Fault fault_of_status(const net::HttpResponse& response, std::string_view server) {
  const std::string answer = one_line(response.summary(), kMaxMessageSize);
  const std::string status = std::to_string(response.status);
  if (response.is_redirect())
    return make_fault(kUnavailable, server, status + ", a redirect", R"(put its target in "url")");
  switch (response.status) {
    case 400:
    case 414:
      return make_fault(kUnsupported, server, answer, "");
    case 401:
    case 403:
      return make_fault(response.status == 401 ? kOther : kRefused, server, answer,
                        R"(check "user" or "delegation_token")");
    case 407:
      return make_fault(kOther, server, status, R"(check the login in "proxy")");
    case 413:
      return make_fault(kTooLarge, server, status, R"(lower "roll_size", or raise the gateway's limit)");
    case 429:
      return make_fault(kBusy, server, answer, "");
    case 404:
    case 405:
      return not_webhdfs(response, server);
    default:
      return make_fault(response.status >= 500 ? kUnavailable : kOther, server, answer, "");
  }
}

}  // namespace

Fault fault_of(const net::HttpResponse& response, std::string_view server) {
  if (response.is_success()) return not_webhdfs(response, server);
  if (response.status == 401 && lower(response.header("www-authenticate")).starts_with("negotiate"))
    return make_fault(kOther, server, "401", kKerberosAdvice);
  const Json body = json_of(response);
  Fault fault = body["RemoteException"].has("exception") ? fault_of_exception(body["RemoteException"], server)
                                                         : fault_of_status(response, server);
  fault.retry_after = response.retry_after();
  return fault;
}

Fault not_webhdfs(const net::HttpResponse& response, std::string_view server) {
  return make_fault(kUnavailable, server, fmt::format("{}, and not as WebHDFS does", response.status),
                    R"("url" must be a NameNode's HTTP address, usually with the port 9870)");
}

Json json_of(const net::HttpResponse& response) {
  try {
    return Json::parse(response.body);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace rollway::sinks::hdfs
