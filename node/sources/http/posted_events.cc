#include "node/sources/http/posted_events.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <vector>

#include "node/net/http/request_body.h"
#include "node/sources/common/post_protocol.h"
#include "shared/base/bom.h"
#include "shared/base/text.h"
#include "shared/codec/json_reader.h"
#include "shared/deserializers/encoding.h"

namespace rollway::sources::http {
namespace {

using net::HttpError;

// The values of a request may take this many times `max_size`, or kMinParsedLimit if that is more. It admits
// objects as dense as {"a":1,"b":2}.
constexpr size_t kParsedPerByte = 6;
constexpr size_t kMinParsedLimit = 16 * kMiB;

void check_content_type(std::string_view type) {
  type = trim(type.substr(0, type.find(';')));
  if (type.starts_with("multipart/")) {
    throw HttpError(415,
                    "a multipart body is not read; send the events as the body itself, as curl does "
                    "with --data-binary @FILE");
  }
  for (const std::string_view binary : {"protobuf", "grpc", "msgpack", "cbor", "avro", "thrift"}) {
    if (type.find(binary) == std::string_view::npos || type.ends_with("json")) continue;
    throw HttpError(415, "the Content-Type {} is not read; send JSON or lines", quote(type));
  }
}

// A compressed body that no header declares would be cut into lines of garbage.
void check_is_not_compressed(std::string_view body) {
  constexpr auto kSignatures = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"gzip", "\x1F\x8B\x08"},
      {"zstd", "\x28\xB5\x2F\xFD"},
      {"xz", "\xFD\x37zXZ"},
      {"lz4", "\x04\x22\x4D\x18"},
      {"zip", "PK\x03\x04"},
  });
  for (const auto& [name, signature] : kSignatures) {
    if (!body.starts_with(signature)) continue;
    throw HttpError(415,
                    "the body is {} data that no header declares; send text, or gzip with "
                    "Content-Encoding: gzip",
                    name);
  }
}

std::string charset_of(std::string_view content_type) {
  constexpr std::string_view kKey = "charset=";
  const size_t start = content_type.find(kKey);
  if (start == std::string_view::npos) return "";
  const std::string_view rest = content_type.substr(start + kKey.size());
  return replace_all(trim(rest.substr(0, rest.find(';'))), "\"", "");
}

std::string to_utf8(std::string body, const std::string& charset) {
  if (charset.empty() || charset == "utf-8" || charset == "utf8" || charset == "us-ascii") {
    const std::string_view marked = deserializers::encoding_by_mark(body);
    if (marked.empty()) return body;
    throw HttpError(
        415, "the body begins with the byte order mark of {0}; add charset={0} to its Content-Type", marked);
  }
  // What follows a slash would make iconv hide invalid bytes.
  const bool has_slash = charset.find('/') != std::string::npos;
  iconv_t converter = has_slash ? nullptr : ::iconv_open("UTF-8", deserializers::iconv_name(charset).c_str());
  if (has_slash || reinterpret_cast<intptr_t>(converter) == -1)
    throw HttpError(415, "the charset {} is not known; use UTF-8", quote(charset));
  std::string text(3 * body.size(), '\0');
  char* in = body.data();
  char* out = text.data();
  size_t unread = body.size();
  size_t room = text.size();
  ::iconv(converter, &in, &unread, &out, &room);
  ::iconv_close(converter);
  if (unread > 0) throw HttpError(400, "byte {} is not {}", body.size() - unread + 1, quote(charset));
  text.resize(text.size() - room);
  return text;
}

// Calls `use` with each line that is not blank, and its number.
template <typename Use>
void for_each_line(std::string_view text, Use use) {
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!trim(line).empty()) use(line, number);
  }
}

bool is_flume_event(const Value& item) {
  return item.is_object() && std::ranges::all_of(item.members(), [](const Member& member) {
           const Value& value = member.value;
           if (member.key == "headers") return value.is_object() || value.is_null();
           return member.key == "body" && (value.is_scalar() || value.is_null());
         });
}

Event event_of_flume(const Value& item) {
  const Value* headers = item.find("headers");
  const Value* body = item.find("body");
  return {body != nullptr && body->is_scalar() ? body->text() : "",
          headers != nullptr && headers->is_object() ? *headers : Value::of_object()};
}

// Reads the JSON of one request, within one limit on the memory of its values. They view the text.
class BodyReader {
 public:
  BodyReader(size_t max_size, Arena& arena)
      : arena_(arena), limit_(std::max(kMinParsedLimit, kParsedPerByte * max_size)) {}

  // Throws HttpError past the limit.
  std::optional<Value> read(std::string_view text) {
    const std::optional<Value> value = json_.view(text, arena_, limit_ - used_);
    used_ += json_.parsed_size();
    if (value || !json_.is_too_large()) return value;
    throw HttpError(413,
                    "the JSON has too many values: in memory they may take {}, and those of one list or "
                    "object {}; send less at a time",
                    format_size(limit_), format_size(codec::JsonReader::kMaxContainerSize));
  }

  const char* error() const { return json_.error(); }

 private:
  codec::JsonReader json_;
  Arena& arena_;
  size_t limit_;
  size_t used_ = 0;
};

void read_array(std::string_view text, Format format, BodyReader reader, Batch& batch) {
  const std::optional<Value> array = reader.read(text);
  if (!array) throw HttpError(400, std::string(reader.error()));
  if (!array->is_list())
    throw HttpError(400, R"(expected a JSON array of {"headers": {...}, "body": "..."})");
  const bool is_flume = format == Format::kFlume ||
                        (format == Format::kAuto && std::ranges::all_of(array->items(), is_flume_event));
  for (const Value& item : array->items()) {
    if (is_flume ? !is_flume_event(item) : !item.is_object()) {
      throw HttpError(400, "item {} is not {}", batch.events.size() + 1,
                      is_flume ? R"({"headers": {...}, "body": "..."})" : "a JSON object");
    }
    add_posted_event(batch, is_flume ? event_of_flume(item) : codec::take_event(item, batch.arena));
  }
}

void read_documents(std::string_view text, BodyReader reader, Batch& batch) {
  bool is_one_document = false;
  for_each_line(text, [&](std::string_view line, size_t number) {
    if (is_one_document) return;
    std::optional<Value> document = reader.read(line);
    if (!document) {
      const char* const reason = reader.error();
      // One document may spread over lines, and then its first line is not a document.
      if (batch.events.empty()) document = reader.read(text);
      is_one_document = document && document->is_object();
      if (!is_one_document) throw HttpError(400, "line {}: {}", number, reason);
    }
    if (!document->is_object()) throw HttpError(400, "line {} is not a JSON object", number);
    add_posted_event(batch, codec::take_event(*document, batch.arena));
  });
}

// A log line may well start with "[INFO]".
bool looks_like_json(std::string_view text) {
  if (text.starts_with('[')) text = trim(text.substr(1));
  return text.starts_with('{') || text == "]";
}

}  // namespace

void check_head(const net::HttpRequest& request) {
  net::check_body_headers(request);
  check_content_type(lower(request.header("content-type")));
}

std::unique_ptr<Batch> read_posted_events(net::HttpRequest request, Format format, size_t limit) {
  const std::string type = lower(request.header("content-type"));
  std::string body = net::take_decompressed_body(request, limit);
  check_is_not_compressed(body);
  auto batch = std::make_unique<Batch>();
  const std::string_view text = without_bom(batch->arena.copy(to_utf8(std::move(body), charset_of(type))));

  const bool says_json = type.find("json") != std::string::npos;
  const bool is_json = says_json || (!type.starts_with("text/") && looks_like_json(trim(text)));
  if (format == Format::kLines || (format == Format::kAuto && !is_json)) {
    for_each_line(text, [&](std::string_view line, size_t) { add_posted_event(*batch, {line}); });
  } else if (format == Format::kFlume || trim(text).starts_with('[')) {
    read_array(text, format, {limit, batch->arena}, *batch);
  } else {
    read_documents(text, {limit, batch->arena}, *batch);
  }
  return batch;
}

}  // namespace rollway::sources::http
