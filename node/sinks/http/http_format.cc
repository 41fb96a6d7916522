#include "node/sinks/http/http_format.h"

#include <algorithm>

#include "shared/base/hash.h"
#include "shared/base/text.h"
#include "shared/codec/codec.h"

namespace rollway::sinks::http {
namespace {

using Format = catalog::sinks::HttpOptions::Format;
using requests::Record;
using enum requests::Verdict::Kind;

void escape_for_url(std::string& text, size_t start) {
  text.replace(start, std::string::npos, percent_encode(std::string_view(text).substr(start)));
}

void escape_for_header(std::string& text, size_t start) {
  std::replace_if(
      text.begin() + start, text.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
}

std::string_view path_of(std::string_view partition) {
  return partition.substr(0, partition.find_first_of("?\n"));
}

// Servers resolve these even when they are escaped.
bool has_dot_segment(std::string_view path) {
  return std::ranges::any_of(split(path, '/'),
                             [](const std::string& name) { return name == "." || name == ".."; });
}

}  // namespace

HttpFormat::HttpFormat(catalog::sinks::HttpOptions options)
    : options_(std::move(options)), url_(options_.url), is_constant_(url_.target.is_constant()) {
  for (const auto& [name, value] : options_.headers)
    is_constant_ &= headers_.emplace_back(text::template_with_escapes(value)).is_constant();
}

std::optional<RejectionCause> HttpFormat::render(const Event& event, const Batch& batch,
                                                 std::string& partition) const {
  std::string scratch;
  const std::optional<std::string_view> target = url_.target.render(event, batch, scratch, escape_for_url);
  if (!target) return RejectionCause{"missing_field", url_.target.describe_missing(event, "url")};
  if (!url_.target.is_constant() && (target->size() > kMaxLineSize || has_dot_segment(path_of(*target))))
    return RejectionCause{
        "bad_url", R"(the event's fields make a URL that is too long, or has "." or ".." in its path)"};
  partition = *target;
  std::ranges::replace(partition, '\n', ' ');
  for (const text::Template& header : headers_) {
    partition += '\n';
    const std::optional<std::string_view> value = header.render(event, batch, scratch, escape_for_header);
    if (!value) continue;
    if (!header.is_constant() && value->size() > kMaxLineSize)
      return RejectionCause{"bad_header",
                            fmt::format("the event's fields make a header of over {} bytes", kMaxLineSize)};
    partition.append(":").append(*value);
  }
  return std::nullopt;
}

std::optional<std::string> HttpFormat::constant_partition() const {
  if (!is_constant_) return std::nullopt;
  std::string partition;
  render({}, {}, partition);
  return partition;
}

requests::EncodedEvents HttpFormat::encode(const Batch& batch, Arena& arena) const {
  using Form = codec::Codec::Form;
  requests::EncodedEvents encoded;
  const std::vector<std::string_view> lines =
      codec::Codec(options_.format == Format::kLines ? Form::kRaw : Form::kJson)
          .encode(batch, arena, &encoded.replaced_bytes);
  encoded.records.reserve(lines.size());
  std::string rendered;
  std::string_view partition;
  std::optional<RejectionCause> fault;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i == 0 || !(is_constant_ || batch.events[i].fields.same_as(batch.events[i - 1].fields))) {
      fault = render(batch.events[i], batch, rendered);
      if (!fault && rendered != partition) partition = arena.copy(rendered);
    }
    if (fault) encoded.rejections.emplace_back(i, *fault);
    encoded.records.push_back(fault ? Record() : Record{.partition = partition, .bytes = lines[i]});
  }
  return encoded;
}

std::string HttpFormat::body(std::span<const Record> records) const {
  const bool is_array = options_.format == Format::kJsonArray;
  size_t size = 1;
  for (const Record& record : records) size += record.bytes.size() + 1;
  std::string body = is_array ? "[" : "";
  body.reserve(size);
  for (const Record& record : records) body.append(record.bytes).push_back(is_array ? ',' : '\n');
  if (is_array) body.back() = ']';
  return body;
}

net::HttpCall HttpFormat::call(const Url& url, std::string_view partition) const {
  const std::vector<std::string> lines = split(partition, '\n');
  // With the origin before it, no path can be read as another server.
  net::HttpCall call{.method = options_.method, .url = Url::parse(url.origin() + lines.front())};
  call.set_header("Content-Type", options_.format == Format::kNdjson      ? "application/x-ndjson"
                                  : options_.format == Format::kJsonArray ? "application/json"
                                                                          : "text/plain; charset=utf-8");
  for (size_t i = 1; i < lines.size(); ++i) {
    if (!lines[i].empty()) call.set_header(options_.headers[i - 1].first, lines[i].substr(1));
  }
  return call;
}

requests::Judgement HttpFormat::judge(const net::HttpResponse& response, size_t /*events*/) const {
  requests::Verdict verdict = requests::judge_status(response);
  if (verdict.kind != kFailed) return {verdict};
  if (std::ranges::count(options_.reject_on, response.status) > 0) {
    verdict.kind = kInvalid;
    verdict.reason = "refused";
  } else if (!is_constant_ && (response.status == 403 || response.status == 404)) {
    verdict.kind = kBlocked;
    verdict.reason = response.status == 403 ? "forbidden" : "not_found";
    verdict.may_be_general = true;
  }
  return {verdict};
}

// The query and the headers may hold secrets, and a topic is stored and shown.
std::optional<std::string> HttpFormat::topic_of(const Event& event, const Batch& batch) const {
  std::string partition;
  if (is_constant_ || render(event, batch, partition)) return std::nullopt;
  uint64_t sum = checksum(partition.substr(0, partition.find('\n')));
  std::string scratch;
  // Without the constant headers, so that it stays the same when a token is rotated.
  for (const text::Template& header : headers_) {
    if (!header.is_constant()) sum = checksum(header.render(event, batch, scratch).value_or(""), sum);
  }
  return fmt::format("request-{:016x}", sum);
}

}  // namespace rollway::sinks::http
