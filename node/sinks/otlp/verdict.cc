#include "node/sinks/otlp/verdict.h"

#include <algorithm>

#include "node/protocols/otlp/responses.h"
#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::sinks::otlp {
namespace {

using namespace protocols::otlp;
using requests::Judgement;
using requests::Verdict;

// A body without a type of its own may still be Protobuf.
std::optional<Encoding> encoding_of_body(const net::HttpResponse& response) {
  const std::string_view type = response.header("content-type");
  return type.empty() || type == "application/octet-stream" ? Encoding::kProtobuf : encoding_of(type);
}

// The response as if the server had written this text, for a message that quotes it.
net::HttpResponse with_text(const net::HttpResponse& response, std::string text) {
  return {response.status, response.headers, std::move(text)};
}

Judgement judge_success(const net::HttpResponse& response, size_t events) {
  if (response.body.empty()) return {};
  const std::optional<Encoding> encoding = encoding_of_body(response);
  const std::optional<PartialSuccess> partial =
      encoding ? decode_success(response.body, *encoding) : std::nullopt;
  // Such as the login page of a gateway. Nothing shows that the events have arrived. The body is not quoted,
  // since the client blots secrets only out of failures.
  if (!partial) {
    return {
        {.kind = Verdict::Kind::kFailed,
         .detail = fmt::format("it answers {} with a body of the type {} that is not OTLP's; check the URL",
                               response.status, quote(response.header("content-type")))}};
  }
  if (partial->rejected <= 0) return {};
  return {
      .verdict = {.reason = "partial_success",
                  .detail = fmt::format("it answers {}", with_text(response, partial->message).summary())},
      .discarded = std::min(static_cast<size_t>(partial->rejected), events)};
}

// The specification would drop a request for any status but 429, 502, 503 and 504. Here only a status that
// blames the records gives up on them.
Verdict judge_failure(const net::HttpResponse& response) {
  const std::optional<Encoding> encoding = encoding_of_body(response);
  const std::optional<Status> status = encoding ? decode_status(response.body, *encoding) : std::nullopt;
  const bool has_message = status && !status->message.empty();
  Verdict verdict = requests::judge_status(has_message ? with_text(response, status->message) : response);
  // This is how the Collector reports an error that its pipeline calls permanent.
  const bool is_permanent = response.status == 500 && status && status->code == Status::kInternal;
  if (response.status == 400 || response.status == 422 || is_permanent) {
    verdict.kind = Verdict::Kind::kInvalid;
    verdict.reason = "invalid";
  }
  return verdict;
}

}  // namespace

Judgement judge_export(const net::HttpResponse& response, size_t events) {
  return response.is_success() ? judge_success(response, events) : Judgement{judge_failure(response)};
}

status::Probe judge_probe(const net::HttpResponse& response) {
  using enum status::Probe::Verdict;
  const Verdict verdict = judge_export(response, 0).verdict;
  if (verdict.kind == Verdict::Kind::kDelivered) return {kDelivers, "it accepts an empty export request"};
  // A server that is busy, or that only refuses a request without records, may still take events.
  return {verdict.kind == Verdict::Kind::kFailed ? kFails : kUnknown, verdict.detail};
}

}  // namespace rollway::sinks::otlp
