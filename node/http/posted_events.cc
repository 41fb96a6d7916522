#include "node/http/posted_events.h"

#include <iconv.h>

#include <algorithm>

#include "node/net/zlib_stream.h"
#include "shared/base/bom.h"
#include "shared/base/text.h"
#include "shared/codec/json_reader.h"

namespace rollway {
namespace {

constexpr size_t kMostEvents = 200'000;
constexpr size_t kInflateStep = 64 * kKiB;

template <typename... Args>
HttpError bad_request(fmt::format_string<Args...> format, Args&&... args) {
  return {400, fmt::format(format, std::forward<Args>(args)...)};
}

std::string inflate_all(std::string_view packed, size_t limit) {
  std::string plain;
  // Joined gzip files are one gzip file.
  while (!packed.empty()) {
    for (Inflater inflater; !inflater.is_finished();) {
      const size_t gained = inflater.inflate(packed, plain, kInflateStep);
      if (gained == 0 && !inflater.is_finished()) throw bad_request("the compressed body ends too early");
      if (plain.size() > limit) throw body_too_large(limit);
    }
  }
  return plain;
}

std::string expand(std::string body, const std::string& encoding, size_t limit) {
  if (encoding.empty() || encoding == "identity") return body;
  if (encoding == "gzip" || encoding == "x-gzip" || encoding == "deflate") return inflate_all(body, limit);
  throw HttpError(415, fmt::format("the Content-Encoding {} is not known; use gzip", quote(encoding)));
}

std::string charset_of(std::string_view content_type) {
  constexpr std::string_view kKey = "charset=";
  const size_t start = content_type.find(kKey);
  if (start == std::string_view::npos) return "";
  const std::string_view rest = content_type.substr(start + kKey.size());
  return replace_all(trim(rest.substr(0, rest.find(';'))), "\"", "");
}

std::string to_utf8(std::string body, const std::string& charset) {
  if (charset.empty() || charset == "utf-8" || charset == "utf8" || charset == "us-ascii") return body;
  iconv_t converter = ::iconv_open("UTF-8", charset.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    throw HttpError(415, fmt::format("the charset {} is not known; use UTF-8", quote(charset)));
  }
  std::string text(3 * body.size(), '\0');
  char* in = body.data();
  char* out = text.data();
  size_t unread = body.size();
  size_t room = text.size();
  ::iconv(converter, &in, &unread, &out, &room);
  ::iconv_close(converter);
  if (unread > 0) throw bad_request("byte {} is not {}", body.size() - unread + 1, quote(charset));
  text.resize(text.size() - room);
  return text;
}

void add(Batch& batch, const Event& event) {
  if (batch.events.size() == kMostEvents) {
    throw HttpError(413, fmt::format("a request may hold {} events; send fewer at a time", kMostEvents));
  }
  batch.events.push_back(event);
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

void read_array(std::string_view text, std::string_view format, Batch& batch) {
  JsonReader reader;
  const std::optional<Value> array = reader.read(text, batch.arena);
  if (!array) throw bad_request("{}", reader.error());
  if (!array->is_list())
    throw bad_request(R"(expected a JSON array of {{"headers": {{...}}, "body": "..."}})");
  const bool is_flume =
      format == "flume" || (format == "auto" && std::ranges::all_of(array->items(), is_flume_event));
  for (const Value& item : array->items()) {
    if (is_flume ? !is_flume_event(item) : !item.is_object()) {
      throw bad_request("item {} is not {}", batch.events.size() + 1,
                        is_flume ? R"({"headers": {...}, "body": "..."})" : "a JSON object");
    }
    add(batch, is_flume ? event_of_flume(item) : event_of_document(item, batch.arena));
  }
}

void read_documents(std::string_view text, Batch& batch) {
  JsonReader reader;
  // One document may spread over lines, and then its first line is not a document.
  if (Arena trial; !reader.read(trim(text).substr(0, trim(text).find('\n')), trial)) {
    const std::optional<Value> whole = reader.read(text, batch.arena);
    if (whole && whole->is_object()) return add(batch, event_of_document(*whole, batch.arena));
  }
  for_each_line(text, [&](std::string_view line, size_t number) {
    const std::optional<Value> document = reader.read(line, batch.arena);
    if (!document) throw bad_request("line {}: {}", number, reader.error());
    if (!document->is_object()) throw bad_request("line {} is not a JSON object", number);
    add(batch, event_of_document(*document, batch.arena));
  });
}

// A log line may well start with "[INFO]".
bool looks_like_json(std::string_view text) {
  if (text.starts_with('[')) text = trim(text.substr(1));
  return text.starts_with('{') || text == "]";
}

}  // namespace

HttpError body_too_large(size_t limit) {
  return {413, fmt::format(R"(the body is larger than {}; send less at a time, or raise "max_size")",
                           format_size(limit))};
}

std::unique_ptr<Batch> read_posted_events(HttpRequest request, std::string_view format, size_t limit) {
  const std::string type = lower(request.header("content-type"));
  const std::string encoding = lower(request.header("content-encoding"));
  const std::string body = to_utf8(expand(std::move(request.body), encoding, limit), charset_of(type));
  std::string_view text = body;
  text = without_bom(text);

  const bool says_json = type.find("json") != std::string::npos;
  const bool is_json = says_json || (!type.starts_with("text/") && looks_like_json(trim(text)));
  auto batch = std::make_unique<Batch>();
  if (format == "lines" || (format == "auto" && !is_json)) {
    for_each_line(batch->arena.copy(text), [&](std::string_view line, size_t) { add(*batch, {line}); });
  } else if (format == "flume" || trim(text).starts_with('[')) {
    read_array(text, format, *batch);
  } else {
    read_documents(text, *batch);
  }
  return batch;
}

}  // namespace rollway
