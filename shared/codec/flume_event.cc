#include "shared/codec/flume_event.h"

#include <vector>

#include "shared/codec/codec.h"
#include "shared/event/objects.h"

namespace rollway::codec {
namespace {

// A header takes two bytes to send and 32 to hold.
constexpr size_t kMaxHeaders = 10'000;

// Avro's numbers are zigzag varints: the sign is the lowest bit.
void append_count(size_t count, std::string& out) { wire::append_varint(2 * count, out); }

void append_bytes(std::string_view bytes, std::string& out) {
  append_count(bytes.size(), out);
  out += bytes;
}

size_t append_headers(Value fields, const std::string& prefix, Arena& arena, std::string& out) {
  size_t count = 0;
  for (const auto& [key, value] : fields.members()) {
    if (value.is_null() || (prefix.empty() && key == "@metadata")) continue;
    if (value.is_object()) {
      count += append_headers(value, prefix + std::string(key) + ".", arena, out);
      continue;
    }
    append_count(prefix.size() + key.size(), out);
    out.append(prefix).append(key);
    append_bytes(value.is_list() ? value_as_json(value, arena) : value.text(), out);
    ++count;
  }
  return count;
}

std::string_view read_bytes(wire::ByteReader& reader) {
  const uint64_t size = reader.varint();
  if (size % 2 != 0) throw Error("a length is negative");
  return reader.take(size / 2);
}

}  // namespace

void append_flume_event(const Event& event, Arena& arena, std::string& out) {
  const size_t start = out.size();
  if (const size_t headers = append_headers(event.fields, "", arena, out); headers > 0) {
    std::string count;
    append_count(headers, count);
    out.insert(start, count);
  }
  append_count(0, out);
  append_bytes(event.body, out);
}

Event read_flume_event(wire::ByteReader& reader, Arena& arena) {
  std::vector<Member> headers;
  while (const uint64_t block = reader.varint()) {
    // A negative count is followed by the block's size in bytes.
    if (block % 2 != 0) reader.varint();
    const uint64_t count = block / 2 + block % 2;
    if (count > kMaxHeaders - headers.size()) throw Error("an event has over {} headers", kMaxHeaders);
    for (uint64_t i = 0; i < count; ++i) {
      const std::string_view name = read_bytes(reader);
      headers.push_back({name, Value::of_text(read_bytes(reader))});
    }
  }
  return {read_bytes(reader), object_of(headers, arena)};
}

}  // namespace rollway::codec
