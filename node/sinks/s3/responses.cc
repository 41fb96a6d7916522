#include "node/sinks/s3/responses.h"

#include <algorithm>
#include <array>

#include "node/protocols/aws/xml.h"
#include "shared/base/text.h"

namespace rollway::sinks::s3 {
namespace {

using objects::UploadResult;
using protocols::aws::xml_text;
using enum UploadResult::Kind;

struct Rule {
  std::string_view code;
  UploadResult::Kind kind;
  std::string_view advice;
};

constexpr std::string_view kRenewToken = R"(a role's keys are renewed now; renew a "session_token" yourself)";
constexpr std::string_view kFixKey = R"(the store cannot take this key; change "prefix")";

constexpr auto kRules = std::to_array<Rule>({
    {"AccessDenied", kRefused, "allow s3:PutObject for this bucket and prefix"},
    {"AccessControlListNotSupported", kFailed, R"(leave "acl" out)"},
    {"AuthorizationHeaderMalformed", kFailed, R"(check "region" and "access_key_id")"},
    {"ConditionalRequestConflict", kThrottled, "an earlier attempt is still under way"},
    {"EntityTooLarge", kTooLarge, R"(lower "roll_size")"},
    {"ExpiredToken", kFailed, kRenewToken},
    {"IllegalLocationConstraintException", kFailed, R"(check "region")"},
    {"IncompleteBody", kFailed, ""},
    {"InvalidAccessKeyId", kFailed, R"(check "access_key_id")"},
    {"InvalidObjectName", kRefused, kFixKey},
    {"InvalidStorageClass", kFailed, R"(check "storage_class")"},
    {"InvalidToken", kFailed, kRenewToken},
    {"InvalidTokenId", kFailed, kRenewToken},
    {"InvalidURI", kRefused, kFixKey},
    {"KeyTooLongError", kRefused, kFixKey},
    {"KMS.ThrottlingException", kThrottled, "turn on the bucket's S3 Bucket Key"},
    {"NoSuchBucket", kFailed, R"(create the bucket, or check "bucket")"},
    {"ObjectParentIsFile", kRefused, kFixKey},
    {"OperationAborted", kThrottled, ""},
    {"RequestTimeout", kFailed, ""},
    {"RequestTimeTooSkewed", kFailed, "set this node's clock"},
    {"SignatureDoesNotMatch", kFailed, R"(check "secret_access_key", and that no proxy changes the request)"},
    {"SlowDown", kThrottled, ""},
    {"SlowDownWrite", kThrottled, ""},
    {"TokenRefreshRequired", kFailed, kRenewToken},
    {"XMinioInvalidObjectName", kRefused, kFixKey},
    {"XMinioInvalidResourceName", kRefused, kFixKey},
});

std::string error_code(const net::HttpResponse& response) {
  return xml_text(response.body, "Code").value_or("");
}

// An error can come inside a 200. And any web server may answer 200, but only a store gives the object an
// ETag.
bool is_stored(const net::HttpResponse& response) {
  if (response.status == 412) return true;
  return response.is_success() && !response.header("etag").empty() &&
         response.body.find("<Error") == std::string::npos;
}

bool is_digest_mismatch(const net::HttpResponse& response) {
  const std::string code = error_code(response);
  return code == "BadDigest" || code == "InvalidDigest" || code == "XAmzContentSHA256Mismatch" ||
         code == "XAmzContentChecksumMismatch";
}

// The bucket's region, if the response blames the request's. MinIO names its region in every response.
std::optional<std::string> other_region(const net::HttpResponse& response, const Bucket& bucket) {
  const std::string code = error_code(response);
  if (response.status / 100 != 3 && code != "AuthorizationHeaderMalformed" &&
      code != "IllegalLocationConstraintException" && code != "InvalidRegion") {
    return std::nullopt;
  }
  std::string region(response.header("x-amz-bucket-region"));
  if (region.empty()) region = xml_text(response.body, "Region").value_or("");
  return is_name(region) && region != bucket.region ? std::optional(region) : std::nullopt;
}

// For a response whose code has no rule.
Rule rule_for_status(const net::HttpResponse& response, std::string_view code) {
  const int status = response.status;
  if (status == 413) return {code, kTooLarge, R"(lower "roll_size", or raise the server's limit)"};
  if (status == 414) return {code, kRefused, kFixKey};
  if (status == 429) return {code, kThrottled, ""};
  if (status == 407) return {code, kFailed, R"(check the login in "proxy")"};
  if (status / 100 == 3)
    return {code, kFailed, R"(redirects are not followed; check "region" and "endpoint")"};
  if (code.starts_with("KMS.")) return {code, kFailed, R"(check "kms_key_id" and the key's policy)"};
  if (is_digest_mismatch(response)) return {code, kFailed, "the body was changed on its way"};
  if (lower(xml_text(response.body, "Message").value_or("")).find("checksum") != std::string::npos)
    return {code, kFailed, R"(try "checksum": false)"};
  // A store, or a firewall before it, may object to one key alone, which must not hold up the others.
  const UploadResult::Kind kind = status == 400 || status == 403 ? kRefused : kFailed;
  return {code, kind, code.empty() && status < 500 ? R"(that is not an answer of S3; check "endpoint")" : ""};
}

}  // namespace

UploadResult judge_upload(const net::HttpResponse& response, const Bucket& bucket) {
  if (is_stored(response)) return {};
  const std::string code = error_code(response);
  const auto* const known = std::ranges::find(kRules, code, &Rule::code);
  const Rule rule = known != kRules.end() ? *known : rule_for_status(response, code);

  std::string advice(rule.advice);
  if (const auto region = other_region(response, bucket))
    advice =
        fmt::format(R"(the bucket is in {0}, not in {1}; set "region" to "{0}")", *region, bucket.region);
  const std::string answer =
      code.empty() ? response.summary() : protocols::aws::describe_error(response.status, response.body);
  return {rule.kind,
          fmt::format("{} answers {}{}{}", bucket.url.shown(), answer, advice.empty() ? "" : "; ", advice),
          response.retry_after()};
}

SinkDryRun::Probe judge_check(const net::HttpResponse& response, const Bucket& bucket, bool is_real_prefix) {
  using enum SinkDryRun::Probe::Verdict;
  if (is_understood(response)) {
    return {kDelivers, fmt::format("{} answers; the credentials work, and may write{}", bucket.url.shown(),
                                   is_real_prefix ? "" : " below the prefix's fixed start")};
  }
  const UploadResult result = judge_upload(response, bucket);
  if (result.kind == kThrottled) return {kUnknown, result.detail};
  if (error_code(response) == "AccessDenied" && !is_real_prefix)
    return {kUnknown, result.detail + ", unless the prefixes that events choose are allowed already"};
  return {kFails, result.detail};
}

std::optional<std::string> find_bucket_fault(const net::HttpResponse& response, const Bucket& bucket) {
  const std::string code = error_code(response);
  const auto* const rule = std::ranges::find(kRules, code, &Rule::code);
  const int status = response.status;
  const bool is_general =
      status / 100 == 3 || status == 401 || status == 407 || status == 500 || status > 501;
  if (rule == kRules.end() ? !is_general : rule->kind != kFailed) return std::nullopt;
  return judge_upload(response, bucket).detail;
}

bool is_understood(const net::HttpResponse& response) {
  return is_stored(response) || is_digest_mismatch(response);
}

}  // namespace rollway::sinks::s3
