#include "shared/codec/codec.h"

#include <algorithm>
#include <memory>

#include "shared/event/parsed_body.h"
#include "shared/json/escape.h"

namespace rollway::codec {
namespace {

// Builds one record at a time in a buffer of its own. The worst case of escaping is six times the text,
// and reserving that in the arena would count against a channel's capacity.
class JsonWriter {
 public:
  std::string_view event(const Event& event) {
    const bool has_body = event.has_body();
    if (fields_end_ == 0 || !event.fields.same_as(fields_) || has_body != had_body_) {
      size_ = 0;
      write_fields(event.fields, has_body);
    } else {
      size_ = fields_end_;
      replaced_ += replaced_in_fields_;
    }
    if (writes_body_) write_text(event.body);
    write('}');
    return {buffer_.get(), size_};
  }

  std::string_view value(Value value) {
    size_ = 0;
    write_value(value);
    return {buffer_.get(), size_};
  }

  size_t replaced() const { return replaced_; }

 private:
  // Everything before the body. It stays in the buffer for the next event with the same fields.
  void write_fields(Value fields, bool has_body) {
    const size_t replaced_before = replaced_;
    bool writes_body = has_body;
    write('{');
    for (const Member& member : fields.members()) {
      if (member.key == kMetadata) {
        if (member.value.find(kParsedBody) != nullptr) writes_body = false;
      } else if (!has_body || member.key != "message" || find_metadata(fields, kParsedBody) != nullptr) {
        write_member(member);
      }
    }
    if (writes_body) {
      write(R"("message":)");
    } else if (size_ > 1) {
      --size_;
    }
    fields_ = fields;
    had_body_ = has_body;
    writes_body_ = writes_body;
    fields_end_ = size_;
    replaced_in_fields_ = replaced_ - replaced_before;
  }

  void write_member(const Member& member) {
    // Most members are text, and take this path with one check for room.
    const std::string_view text = member.value.text();
    char* out = room(json_string_room(member.key.size()) + json_string_room(text.size()) + 2);
    out = write_json_string(member.key, out, replaced_);
    *out++ = ':';
    if (member.value.is_text()) {
      out = write_json_string(text, out, replaced_);
      *out++ = ',';
    }
    size_ = out - buffer_.get();
    if (member.value.is_text()) return;
    write_value(member.value);
    write(',');
  }

  void write_value(Value value) {
    if (value.is_text()) {
      write_text(value.text());
    } else if (value.is_object()) {
      write('{');
      for (const Member& member : value.members()) write_member(member);
      if (!value.members().empty()) --size_;
      write('}');
    } else if (value.is_list()) {
      write('[');
      for (const Value& item : value.items()) {
        write_value(item);
        write(',');
      }
      if (!value.items().empty()) --size_;
      write(']');
    } else {
      write(value.is_null() ? "null" : value.text());
    }
  }

  void write_text(std::string_view text) {
    char* out = room(json_string_room(text.size()));
    size_ += write_json_string(text, out, replaced_) - out;
  }

  void write(std::string_view bytes) {
    std::copy(bytes.begin(), bytes.end(), room(bytes.size()));
    size_ += bytes.size();
  }

  void write(char c) {
    *room(1) = c;
    ++size_;
  }

  char* room(size_t size) {
    if (size > capacity_ - size_) grow(size_ + size);
    return buffer_.get() + size_;
  }

  [[gnu::noinline]] void grow(size_t needed) {
    capacity_ = std::max({needed, 2 * capacity_, size_t{4096}});
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
    std::copy_n(buffer_.get(), size_, larger.get());
    buffer_ = std::move(larger);
  }

  std::unique_ptr<char[]> buffer_;
  size_t capacity_ = 0;
  size_t size_ = 0;
  size_t replaced_ = 0;

  Value fields_;
  bool had_body_ = false;
  bool writes_body_ = false;
  size_t fields_end_ = 0;
  size_t replaced_in_fields_ = 0;
};

// Flume's form, which escapes nothing.
std::string_view header_and_text(const Event& event, std::string& line, Arena& arena) {
  line.assign(1, '{');
  for (const auto& [key, value] : event.fields.members()) {
    if (key == kMetadata) continue;
    line.append(line.size() > 1 ? ", " : "").append(key).append("=");
    line += value.is_scalar() ? value.text() : value_as_json(value, arena);
  }
  return arena.copy(line.append("} ").append(event.body));
}

}  // namespace

std::vector<std::string_view> Codec::encode(const Batch& batch, Arena& arena, size_t* replaced_bytes) const {
  std::vector<std::string_view> records;
  records.reserve(batch.events.size());
  if (form_ == Form::kRaw) {
    for (const Event& event : batch.events) records.push_back(event.has_body() ? event.body : "");
  } else if (form_ == Form::kJson) {
    JsonWriter writer;
    for (const Event& event : batch.events) records.push_back(arena.copy(writer.event(event)));
    if (replaced_bytes != nullptr) *replaced_bytes += writer.replaced();
  } else {
    std::string line;
    for (const Event& event : batch.events) records.push_back(header_and_text(event, line, arena));
  }
  return records;
}

std::string event_as_json(const Event& event) { return std::string(JsonWriter().event(event)); }

std::string_view value_as_json(Value value, Arena& arena) {
  // Interceptors call this for each event, so the buffer is kept unless it has grown large.
  constexpr size_t kMaxKeptSize = 16 * 1024;
  thread_local JsonWriter writer;
  const std::string_view text = arena.copy(writer.value(value));
  if (text.size() > kMaxKeptSize) writer = JsonWriter();
  return text;
}

}  // namespace rollway::codec
