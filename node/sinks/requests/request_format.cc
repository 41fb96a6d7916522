#include "node/sinks/requests/request_format.h"

#include "shared/base/error.h"

namespace rollway::sinks::requests {
namespace {

std::string_view advice_for(int status) {
  switch (status) {
    case 401:
      return "; check the credentials";
    case 403:
      return "; check the credentials, and what they may do";
    case 404:
    case 405:
      return "; check the URL";
    case 407:
      return "; check the proxy's login";
    case 415:
      return R"(; check the format, and whether it takes this "compression")";
    default:
      return "";
  }
}

}  // namespace

Verdict judge_status(const net::HttpResponse& response) {
  using enum Verdict::Kind;
  if (response.is_success()) return {};
  Verdict verdict{.kind = kFailed,
                  .detail = fmt::format("it answers {}{}", response.summary(), advice_for(response.status)),
                  .retry_after = response.retry_after()};
  if (response.status == 429 || (response.status == 503 && verdict.retry_after)) verdict.kind = kThrottled;
  if (response.status == 413) {
    verdict.kind = kTooLarge;
    verdict.reason = "too_large";
  }
  return verdict;
}

}  // namespace rollway::sinks::requests
