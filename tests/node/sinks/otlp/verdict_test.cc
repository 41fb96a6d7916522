#include "node/sinks/otlp/verdict.h"

#include <gtest/gtest.h>

#include "tests/support/otlp.h"

namespace rollway::sinks::otlp {
namespace {

using otlp_test::nested;
using otlp_test::varint;
using enum requests::Verdict::Kind;

constexpr char kProtobuf[] = "application/x-protobuf";
constexpr char kJson[] = "application/json; charset=utf-8";

net::HttpResponse response(int status, std::string body = "", const char* type = kProtobuf) {
  return {status, {{"content-type", type}}, std::move(body)};
}

requests::Verdict verdict(const net::HttpResponse& response) { return judge_export(response, 10).verdict; }

TEST(OtlpVerdict, OnlyAStatusThatBlamesTheRecordsGivesUpOnThem) {
  for (const int status : {401, 403, 404, 405, 408, 415, 500, 501, 502, 503, 504})
    EXPECT_EQ(verdict(response(status)).kind, kFailed) << status;
  EXPECT_EQ(verdict(response(429)).kind, kThrottled);
  EXPECT_EQ(verdict(response(413)).kind, kTooLarge);
  EXPECT_EQ(verdict(response(400)).kind, kInvalid);
  EXPECT_EQ(verdict(response(422)).kind, kInvalid);
  EXPECT_EQ(verdict(response(500, varint(1, 13))).kind, kInvalid);
  EXPECT_EQ(verdict(response(500, varint(1, 2))).kind, kFailed);
}

TEST(OtlpVerdict, RetryAfterIsPassedOn) {
  for (const int status : {429, 502, 503, 504})
    EXPECT_EQ(verdict({status, {{"retry-after", "7"}}}).retry_after, 7s) << status;
}

TEST(OtlpVerdict, TheDetailQuotesTheStatusMessage) {
  const std::string detail = verdict(response(400, "too old", "text/plain")).detail;
  EXPECT_EQ(detail, "it answers 400 (too old)");
  EXPECT_EQ(verdict(response(400, varint(1, 3) + nested(2, "too old"))).detail, detail);
  EXPECT_EQ(verdict(response(400, R"({"code": 3, "message": "too old"})", kJson)).detail, detail);
}

TEST(OtlpVerdict, ASuccessMustLookLikeOtlps) {
  for (const auto& answer :
       {response(200), response(204, "", "text/html"), response(202, "{}", kJson),
        response(200, nested(1, ""), ""), response(200, nested(1, nested(2, "a warning")))}) {
    const requests::Judgement judgement = judge_export(answer, 10);
    EXPECT_EQ(judgement.verdict.kind, kDelivered) << answer.body;
    EXPECT_EQ(judgement.discarded, 0);
  }
  for (const auto& answer :
       {response(200, "<html>Sign in</html>", "text/html"), response(200, "<html>", ""),
        response(200, "<html>"), response(200, "[]", kJson), response(200, "up", "text/plain")})
    EXPECT_EQ(verdict(answer).kind, kFailed) << answer.body;
}

TEST(OtlpVerdict, APartialSuccessIsCountedAndNotRetried) {
  const std::string json = R"({"partialSuccess": {"rejectedLogRecords": "3", "errorMessage": "too old"}})";
  for (const auto& answer :
       {response(200, nested(1, varint(1, 3) + nested(2, "too old"))), response(200, json, kJson)}) {
    const requests::Judgement judgement = judge_export(answer, 10);
    EXPECT_EQ(judgement.verdict.kind, kDelivered);
    EXPECT_EQ(judgement.discarded, 3);
    EXPECT_EQ(judgement.verdict.detail, "it answers 200 (too old)");
  }
  EXPECT_EQ(judge_export(response(200, nested(1, varint(1, 99))), 10).discarded, 10);
  EXPECT_EQ(judge_export(response(200, nested(1, varint(1, -1))), 10).discarded, 0);
}

TEST(OtlpVerdict, AProbeFailsOnlyIfNoRequestCouldPass) {
  using Probe = status::Probe::Verdict;
  EXPECT_EQ(judge_probe(response(200)).verdict, Probe::kDelivers);
  EXPECT_EQ(judge_probe(response(401)).verdict, Probe::kFails);
  EXPECT_EQ(judge_probe(response(200, "<html>", "text/html")).verdict, Probe::kFails);
  EXPECT_EQ(judge_probe(response(429)).verdict, Probe::kUnknown);
  EXPECT_EQ(judge_probe(response(422)).verdict, Probe::kUnknown);
}

}  // namespace
}  // namespace rollway::sinks::otlp
