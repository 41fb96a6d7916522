#include "node/sinks/elasticsearch/bulk_response.h"

#include "shared/base/digits.h"
#include "shared/base/units.h"
#include "shared/codec/json_reader.h"

namespace rollway::sinks::elasticsearch {
namespace {

using requests::Judgement;
using requests::Verdict;
using enum Verdict::Kind;

constexpr size_t kMaxParsedSize = 128 * kMiB;
constexpr size_t kMaxReasonSize = 400;

Value member(Value object, std::string_view key) {
  const Value* found = object.find(key);
  return found != nullptr ? *found : Value();
}

Value parse(const net::HttpResponse& response, Arena& arena) {
  return codec::JsonReader().view(response.body, arena, kMaxParsedSize).value_or(Value());
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// "TYPE: REASON". A mapping error ends in the document's id and the field's value. Without those, and without
// the position before it, events that are refused for one cause share a dead letter's detail, and status
// shows no content.
std::string describe(Value error) {
  if (error.is_text()) return one_line(error.text(), kMaxReasonSize);
  std::string_view reason = member(error, "reason").text();
  if (const size_t end = reason.find("] ");
      reason.starts_with('[') && starts_with_digit(reason.substr(1)) && end < 20)
    reason.remove_prefix(end + 2);
  const size_t end =
      std::min(reason.find(" in document with id '"), reason.find(". Preview of field's value"));
  std::string text = fmt::format("{}: {}", member(error, "type").text(), reason.substr(0, end));
  if (const std::string_view cause = member(member(error, "caused_by"), "reason").text();
      end == std::string_view::npos && !cause.empty() && !contains(reason, cause)) {
    text.append(": ").append(cause.substr(0, cause.find('\n')));
  }
  return one_line(text, kMaxReasonSize);
}

Verdict judge_item(int status, Value error, bool creates) {
  if ((status >= 200 && status < 300) || (status == 409 && creates)) return {};
  const std::string_view type = member(error, "type").text();
  const std::string detail = describe(error);
  const auto blocked = [&](const char* reason, bool may_be_general) {
    return Verdict{.kind = kBlocked, .reason = reason, .detail = detail, .may_be_general = may_be_general};
  };
  // With 429 the block is for a full disk.
  if (type == "cluster_block_exception") return blocked("index_blocked", status != 403);
  if (status == 429) return {.kind = kThrottled, .detail = detail};
  if (type == "index_closed_exception") return blocked("index_blocked", false);
  if (status == 401 || status == 403) return blocked("forbidden_index", true);
  if (status == 404) return blocked("unknown_index", true);
  // These are 400, but no fault of the document: a missing pipeline or write index, and a cluster out of
  // shards.
  // Only the start of the reason counts, since the rest may quote the document.
  const std::string_view reason = member(error, "reason").text();
  if (reason.starts_with("pipeline with id [") || reason.starts_with("no write index is defined") ||
      reason.starts_with("only write ops with an op_type of create") ||
      (type == "validation_exception" && contains(reason, "shards open"))) {
    return blocked("index_unavailable", true);
  }
  // A processor of an ingest pipeline fails with 500 on some documents, and always would.
  const bool is_transient =
      status == 408 || status == 409 || status > 500 ||
      (status == 500 && (contains(type, "node_") || contains(type, "shard") || contains(type, "transport")));
  if (is_transient) return blocked("index_unavailable", true);
  if (contains(type, "mapper") || contains(type, "mapping") || contains(type, "document_parsing")) {
    const bool lacks_time =
        contains(detail, "data stream timestamp field") || contains(detail, "single-valued timestamp");
    return {kRejected, "mapping_error",
            lacks_time ? detail + R"(; set "data_stream": true on the sink)" : detail};
  }
  return {kRejected, type == "invalid_index_name_exception" ? "bad_index" : "refused", detail};
}

Verdict judge_refusal(const net::HttpResponse& response, Value error) {
  net::HttpResponse shortened{response.status, response.headers,
                              error.is_null() ? response.body : describe(error)};
  Verdict verdict = requests::judge_status(shortened);
  // One action line that the server cannot read fails the whole request. Any other 400 is about the URL or a
  // proxy.
  const std::string_view type = member(error, "type").text();
  const bool is_about_item = type == "action_request_validation_exception" ||
                             contains(type, "parse_exception") ||
                             contains(member(error, "reason").text(), "metadata line");
  if (response.status == 400 && is_about_item) return {kInvalid, "refused", describe(error)};
  return verdict;
}

}  // namespace

Judgement judge_bulk(const net::HttpResponse& response, size_t events, bool creates) {
  Arena arena;
  const Value answer = parse(response, arena);
  if (!response.is_success()) return {judge_refusal(response, member(answer, "error"))};
  const Value errors = member(answer, "errors");
  if (errors.text() == "false") return {};
  const std::span<const Value> items = member(answer, "items").items();
  if (errors.text() != "true" || items.size() != events) {
    return {{.kind = kFailed,
             .detail =
                 fmt::format("it answers {}, but not as the bulk API does; check the URL", response.status)}};
  }
  Judgement judgement;
  for (size_t i = 0; i < items.size(); ++i) {
    const Value item = items[i].members().empty() ? Value() : items[i].members().front().value;
    // An item without a status is not known to be stored.
    const int status = parse_number<int>(member(item, "status").text()).value_or(503);
    Verdict verdict = judge_item(status, member(item, "error"), creates);
    if (verdict.kind == kThrottled) verdict.retry_after = response.retry_after();
    if (verdict.kind != kDelivered) judgement.exceptions.emplace_back(i, std::move(verdict));
  }
  return judgement;
}

Probe judge_empty_bulk(const net::HttpResponse& response) {
  Arena arena;
  const Value answer = parse(response, arena);
  const Value error = member(answer, "error");
  if (response.status == 400 ? error.is_object() && !contains(describe(error), "unrecognized parameter")
                             : response.is_success() && answer.find("errors") != nullptr) {
    return probe_delivers("the bulk API answers, and does not refuse the login");
  }
  const Verdict verdict = judge_bulk(response, 0, true).verdict;
  return verdict.kind == kThrottled ? probe_unknown(verdict.detail) : probe_fails(verdict.detail);
}

}  // namespace rollway::sinks::elasticsearch
