#include "node/sinks/elasticsearch/bulk_format.h"

#include <algorithm>

#include "node/sinks/elasticsearch/bulk_response.h"
#include "shared/base/text.h"
#include "shared/codec/codec.h"
#include "shared/crypto/encoding.h"
#include "shared/json/escape.h"

namespace rollway::sinks::elasticsearch {
namespace {

using catalog::sinks::ElasticsearchOptions;
using requests::Record;

// So that no value can name several indices, another cluster or a date expression.
void clean_for_index(std::string& name, size_t start) {
  for (char& c : std::span(name).subspan(start)) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
    if (!ElasticsearchOptions::is_index_character(c)) c = '_';
  }
}

// Appends `text` as a JSON string, and returns its size as the server will read it.
size_t append_string(std::string_view text, std::string& out) {
  const size_t start = out.size();
  size_t replaced = 0;
  out.resize(start + json_string_room(text.size()));
  out.resize(write_json_string(text, out.data() + start, replaced) - out.data());
  // U+FFFD takes three bytes.
  return text.size() + 2 * replaced;
}

std::optional<text::Template> template_of(const std::optional<std::string>& text) {
  return text ? std::optional(text::Template(*text)) : std::nullopt;
}

}  // namespace

BulkFormat::BulkFormat(ElasticsearchOptions options)
    : options_(std::move(options)),
      index_(options_.index),
      id_(template_of(options_.id)),
      routing_(template_of(options_.routing)),
      headers_(options_.headers) {
  if (!options_.api_key) return;
  const std::string key(trim(*options_.api_key));
  headers_.emplace_back("Authorization",
                        "ApiKey " + (key.find(':') == std::string::npos ? key : crypto::to_base64(key)));
}

std::optional<RejectionCause> BulkFormat::write_action(const Event& event, const Batch& batch,
                                                       std::string& scratch, std::string& action) const {
  const std::optional<std::string_view> index = index_.render(event, batch, scratch, clean_for_index);
  if (!index) return RejectionCause{"missing_field", index_.describe_missing(event, "index")};
  // Names that start with a dot are the cluster's own, and only the topology may ask for one.
  if (index->empty() || index->size() > ElasticsearchOptions::kMaxIndexSize ||
      (index_.prefix().empty() && index->find_first_of("._-+") == 0)) {
    return RejectionCause{"bad_index",
                          "the event's fields make an index name that is empty, too long, or starts with "
                          "'.', '_', '-' or '+'"};
  }
  action = options_.action == ElasticsearchOptions::Action::kCreate ? R"({"create":{"_index":)"
                                                                    : R"({"index":{"_index":)";
  append_string(*index, action);
  if (const auto id = id_ ? id_->render(event, batch, scratch) : std::nullopt; id && !id->empty()) {
    action += R"(,"_id":)";
    if (id->size() > kMaxIdSize || append_string(*id, action) > kMaxIdSize)
      return RejectionCause{"bad_id",
                            fmt::format("the event's fields make an id of over {} bytes", kMaxIdSize)};
  }
  if (const auto routing = routing_ ? routing_->render(event, batch, scratch) : std::nullopt;
      routing && !routing->empty())
    append_string(*routing, action += R"(,"routing":)");
  action += "}}\n";
  return std::nullopt;
}

requests::EncodedEvents BulkFormat::encode(const Batch& batch, Arena& arena) const {
  requests::EncodedEvents encoded;
  const std::vector<std::string_view> documents =
      codec::Codec(codec::Codec::Form::kJson).encode(batch, arena, &encoded.replaced_bytes);
  encoded.records.reserve(documents.size());
  const bool is_constant = index_.is_constant() && !id_ && !routing_;
  const std::string timestamp = fmt::format(R"({{"@timestamp":"{}")", format_time(batch.received));
  std::string scratch;
  std::string action;
  std::string_view head;
  std::optional<RejectionCause> fault;
  for (size_t i = 0; i < documents.size(); ++i) {
    const Event& event = batch.events[i];
    if (i == 0 || !(is_constant || event.fields.same_as(batch.events[i - 1].fields))) {
      fault = write_action(event, batch, scratch, action);
      if (!fault && action != head) head = arena.copy(action);
    }
    if (fault) {
      encoded.rejections.emplace_back(i, *fault);
      encoded.records.emplace_back();
    } else if (options_.data_stream && event.fields.find("@timestamp") == nullptr) {
      scratch.assign(timestamp).append(documents[i] == "{}" ? "" : ",").append(documents[i].substr(1));
      encoded.records.push_back({.head = head, .bytes = arena.copy(scratch)});
    } else {
      encoded.records.push_back({.head = head, .bytes = documents[i]});
    }
  }
  return encoded;
}

std::string BulkFormat::body(std::span<const Record> records) const {
  size_t size = 0;
  for (const Record& record : records) size += record.head.size() + record.bytes.size() + 1;
  std::string body;
  body.reserve(size);
  for (const Record& record : records) body.append(record.head).append(record.bytes).push_back('\n');
  return body;
}

net::HttpCall BulkFormat::call(const Url& url, std::string_view /*partition*/) const {
  net::HttpCall call{
      .method = "POST", .url = url.below("_bulk"), .headers = {{"Content-Type", "application/x-ndjson"}}};
  // The full answer would often be larger than the compressed request.
  call.url.add_query("filter_path", "errors,error,items.*.status,items.*.error");
  if (options_.pipeline) call.url.add_query("pipeline", *options_.pipeline);
  for (const auto& [name, value] : headers_) call.set_header(name, value);
  return call;
}

requests::Judgement BulkFormat::judge(const net::HttpResponse& response, size_t events) const {
  return judge_bulk(response, events, options_.action == ElasticsearchOptions::Action::kCreate);
}

std::optional<std::string> BulkFormat::topic_of(const Event& event, const Batch& batch) const {
  std::string scratch;
  const auto index =
      index_.is_constant() ? std::nullopt : index_.render(event, batch, scratch, clean_for_index);
  return index ? std::optional(std::string(*index)) : std::nullopt;
}

}  // namespace rollway::sinks::elasticsearch
