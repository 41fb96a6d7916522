#include "node/sinks/s3/responses.h"

#include <gtest/gtest.h>

namespace rollway::sinks::s3 {
namespace {

using Kind = objects::UploadResult::Kind;
using Verdict = SinkDryRun::Probe::Verdict;

Bucket logs() { return {.name = "logs", .region = "us-east-1", .url = Url::parse("https://store/logs")}; }

net::HttpResponse error(int status, std::string_view code, std::map<std::string, std::string> headers = {},
                        std::string_view more = "") {
  return {
      status, std::move(headers),
      fmt::format("<Error><Code>{}</Code>{}<Message>Why.</Message><Key>private</Key></Error>", code, more)};
}

TEST(S3Response, SaysWhatBecameOfAnUploadAndWhatToDo) {
  const std::vector<std::tuple<net::HttpResponse, Kind, std::string>> cases{
      {{200, {{"etag", "a"}}}, Kind::kStored, ""},
      {error(412, "PreconditionFailed"), Kind::kStored, ""},
      {{200, {}, "<html>Welcome</html>"}, Kind::kFailed, "not an answer of S3"},
      {error(200, "InternalError", {{"etag", "a"}}), Kind::kFailed, "answers 200 InternalError (Why.)"},
      {error(200, "SlowDown"), Kind::kThrottled, "SlowDown"},
      {error(503, "SlowDown"), Kind::kThrottled, "SlowDown"},
      {{429}, Kind::kThrottled, "answers 429"},
      {error(409, "ConditionalRequestConflict"), Kind::kThrottled, "earlier attempt"},
      {error(400, "EntityTooLarge"), Kind::kTooLarge, "roll_size"},
      {{413}, Kind::kTooLarge, "roll_size"},
      {error(403, "AccessDenied"), Kind::kRefused, "s3:PutObject"},
      {error(400, "KeyTooLongError"), Kind::kRefused, "prefix"},
      {{403, {}, "blocked by the firewall"}, Kind::kRefused, "blocked by the firewall"},
      {error(400, "InvalidArgument"), Kind::kRefused, "InvalidArgument"},
      {error(400, "RequestTimeout"), Kind::kFailed, "RequestTimeout"},
      {error(403, "InvalidAccessKeyId"), Kind::kFailed, "access_key_id"},
      {error(403, "SignatureDoesNotMatch"), Kind::kFailed, "secret_access_key"},
      {error(403, "RequestTimeTooSkewed"), Kind::kFailed, "clock"},
      {error(400, "ExpiredToken"), Kind::kFailed, "renewed"},
      {error(400, "BadDigest"), Kind::kFailed, "BadDigest"},
      {error(400, "KMS.NotFoundException"), Kind::kFailed, "kms_key_id"},
      {error(400, "InvalidArgument", {}, "<Message>Unsupported header x-amz-checksum-sha256</Message>"),
       Kind::kFailed, R"("checksum": false)"},
      {error(404, "NoSuchBucket"), Kind::kFailed, "create the bucket"},
      {error(301, "PermanentRedirect", {{"x-amz-bucket-region", "eu-west-1"}}), Kind::kFailed,
       R"(set "region" to "eu-west-1")"},
      {error(400, "AuthorizationHeaderMalformed", {}, "<Region>eu-west-2</Region>"), Kind::kFailed,
       R"(set "region" to "eu-west-2")"},
      {error(403, "InvalidAccessKeyId", {{"x-amz-bucket-region", "eu-west-1"}}), Kind::kFailed,
       "access_key_id"},
      {{307, {{"location", "https://elsewhere"}}}, Kind::kFailed, "redirects are not followed"},
      {{502}, Kind::kFailed, "https://store/logs answers 502"},
  };
  for (const auto& [response, kind, part] : cases) {
    const objects::UploadResult result = judge_upload(response, logs());
    EXPECT_EQ(result.kind, kind) << result.detail;
    EXPECT_NE(result.detail.find(part), std::string::npos) << result.detail;
    EXPECT_EQ(result.detail.find("private"), std::string::npos) << result.detail;
  }
}

TEST(S3Response, PassesRetryAfterOn) {
  EXPECT_EQ(judge_upload(error(503, "SlowDown", {{"retry-after", "7"}}), logs()).retry_after, 7s);
}

TEST(S3Response, ACheckFailsOnlyOnWhatUploadsWouldMeet) {
  const auto verdict = [](const net::HttpResponse& response, bool is_real_prefix) {
    return judge_check(response, logs(), is_real_prefix).verdict;
  };
  EXPECT_EQ(verdict(error(400, "BadDigest"), true), Verdict::kDelivers);
  EXPECT_EQ(verdict(error(400, "XAmzContentSHA256Mismatch"), false), Verdict::kDelivers);
  EXPECT_EQ(verdict(error(403, "AccessDenied"), true), Verdict::kFails);
  EXPECT_EQ(verdict(error(403, "AccessDenied"), false), Verdict::kUnknown);
  EXPECT_EQ(verdict(error(503, "SlowDown"), true), Verdict::kUnknown);
  EXPECT_EQ(verdict(error(404, "NoSuchBucket"), false), Verdict::kFails);
  EXPECT_EQ(verdict(error(403, "SignatureDoesNotMatch"), false), Verdict::kFails);
  EXPECT_EQ(verdict({400, {}, "<html>"}, false), Verdict::kFails);
  EXPECT_EQ(verdict({200, {}, "<html>"}, false), Verdict::kFails);
}

TEST(S3Response, AReadMayBeDeniedOrNotImplemented) {
  for (const auto& response :
       {error(403, "AccessDenied"), error(501, "NotImplemented"), net::HttpResponse{200}})
    EXPECT_EQ(find_bucket_fault(response, logs()), std::nullopt);
  for (const auto& response : {error(403, "SignatureDoesNotMatch"), error(404, "NoSuchBucket")})
    EXPECT_NE(find_bucket_fault(response, logs()), std::nullopt);
}

}  // namespace
}  // namespace rollway::sinks::s3
