#include <lz4.h>

#include <algorithm>

#include "shared/base/hash.h"
#include "shared/base/units.h"
#include "shared/wire/batch_encoding.h"
#include "shared/wire/bytes.h"
#include "shared/wire/layout.h"

namespace rollway::wire {
namespace {

struct Header {
  bool is_compressed = false;
  size_t stored_size = 0;
  size_t plain_size = 0;
  size_t events = 0;
  size_t slots = 0;
  uint64_t checksum = 0;
};

Error too_heavy(size_t limit) { return {"a batch expands past the limit of {}", format_size(limit)}; }
Error malformed(std::string_view what) { return {"a batch is malformed: {}", what}; }

Header parse_header(std::string_view bytes, size_t limit) {
  ByteReader reader(bytes);
  if (reader.take(kMagic.size()) != kMagic) throw Error("the bytes are not a Rollway batch");
  if (const auto version = reader.fixed<uint8_t>(); version != kVersion) {
    throw Error("a batch has format {}, and this release reads format {}; upgrade it", version, kVersion);
  }
  const auto compression = reader.fixed<uint8_t>();
  if (compression > 1 || reader.fixed<uint16_t>() != 0) throw malformed("unknown flags");
  Header header;
  header.is_compressed = compression == 1;
  header.stored_size = reader.fixed<uint32_t>();
  header.plain_size = reader.fixed<uint32_t>();
  header.events = reader.fixed<uint32_t>();
  header.slots = reader.fixed<uint32_t>();
  header.checksum = reader.fixed<uint64_t>();

  limit = std::min(limit, kMaxEncodedBatchSize);
  if (memory_for(header.plain_size, header.events, header.slots) > limit) throw too_heavy(limit);
  const bool sizes_agree =
      header.is_compressed ? header.stored_size < header.plain_size : header.stored_size == header.plain_size;
  if (!sizes_agree || header.events + header.slots > header.plain_size) throw malformed("its sizes disagree");
  return header;
}

// Codecs write a number's text as it is, so anything else there would forge JSON.
bool is_json_number(std::string_view text) {
  const auto skip = [&](std::string_view any_of) {
    const bool found = !text.empty() && any_of.find(text.front()) != std::string_view::npos;
    if (found) text.remove_prefix(1);
    return found;
  };
  const auto skip_digits = [&] {
    const size_t size = text.size();
    while (!text.empty() && text.front() >= '0' && text.front() <= '9') text.remove_prefix(1);
    return text.size() < size;
  };
  skip("-");
  if (!skip("0") && !skip_digits()) return false;
  if (skip(".") && !skip_digits()) return false;
  if (skip("eE")) {
    skip("+-");
    if (!skip_digits()) return false;
  }
  return text.empty();
}

// Reads events that view the payload. Their objects and lists go into `slots`, sized by the header.
class PayloadReader {
 public:
  PayloadReader(std::string_view payload, std::span<char> slots) : reader_(payload), slots_(slots) {}

  void read(size_t count, size_t limit, Batch& batch) {
    batch.received = static_cast<int64_t>(reader_.varint());
    batch.origin = reader_.varint();
    batch.events.resize(count);

    Scale scale;
    size_t weight = kBatchWeight;
    Value fields = Value::of_object();
    uint64_t end = 0;
    uint64_t gap = 0;
    for (Event& event : batch.events) {
      const uint64_t head = reader_.varint();
      if ((head & kNewGap) != 0) {
        const uint64_t zigzag = reader_.varint();
        gap = (zigzag >> 1) ^ -(zigzag & 1);
      }
      if ((head & kNewFields) != 0) fields = read_value(&fields, 1);
      if (!fields.is_object()) throw malformed("an event's fields are not an object");
      if (const uint64_t size = head >> kEventFlagBits) event.body = reader_.take(size - 1);
      event.fields = fields;
      if (batch.origin != 0) event.offset = end + gap;
      end = event.offset + event.body.size();
      weight += scale.weigh(event);
      if (weight > limit) throw too_heavy(limit);
    }
    if (!reader_.rest().empty()) throw malformed("bytes follow its last event");
  }

 private:
  template <typename T>
  std::span<T> claim(uint64_t count, size_t depth) {
    if (depth > kMaxValueDepth) throw malformed("its fields are nested too deeply");
    if (count > slots_.size() / kSlotSize) throw malformed("it has more values than it declares");
    const std::span<T> claimed(reinterpret_cast<T*>(slots_.data()), count);
    slots_ = slots_.subspan(count * kSlotSize);
    return claimed;
  }

  Value read_value(const Value* previous, size_t depth) {
    const uint64_t head = reader_.varint();
    const uint64_t size = head >> kTagBits;
    switch (static_cast<Tag>(head & ((1 << kTagBits) - 1))) {
      case Tag::kSame:
        if (previous == nullptr) throw malformed("a value refers to a previous value that does not exist");
        return *previous;
      case Tag::kNull:
        return {};
      case Tag::kFlag:
        return Value::of_flag(size != 0);
      case Tag::kNumber:
        return read_number(size);
      case Tag::kText:
        return Value::of_text(reader_.take(size));
      case Tag::kList:
        return read_list(size, depth);
      case Tag::kObject:
        return read_object(size, previous, depth);
    }
    throw malformed("a value is of an unknown kind");
  }

  Value read_number(uint64_t size) {
    const std::string_view digits = reader_.take(size);
    if (!is_json_number(digits)) throw malformed("a number is not one");
    return Value::of_number(digits);
  }

  Value read_list(uint64_t count, size_t depth) {
    const std::span<Value> items = claim<Value>(count, depth);
    for (Value& item : items) item = read_value(nullptr, depth + 1);
    return Value::of_list(items);
  }

  Value read_object(uint64_t count, const Value* previous, size_t depth) {
    const std::span<Member> members = claim<Member>(count, depth);
    for (size_t i = 0; i < count; ++i) {
      if (const uint64_t key_size = reader_.varint()) {
        const std::string_view key = reader_.take(key_size - 1);
        members[i] = {key, read_value(nullptr, depth + 1)};
        continue;
      }
      const Member* old = counterpart(previous, i);
      if (old == nullptr) throw malformed("a key refers to a previous key that does not exist");
      members[i] = {old->key, read_value(&old->value, depth + 1)};
    }
    return Value::of_object(members);
  }

  ByteReader reader_;
  std::span<char> slots_;
};

}  // namespace

BatchHeader read_batch_header(std::string_view bytes, size_t limit) {
  const Header header = parse_header(bytes, limit);
  return {kBatchHeaderSize + header.stored_size, memory_for(header.plain_size, header.events, header.slots),
          header.events};
}

std::unique_ptr<Batch> decode_batch(std::string_view bytes, size_t limit) {
  const Header header = parse_header(bytes, limit);
  const std::string_view stored = bytes.substr(kBatchHeaderSize);
  if (stored.size() != header.stored_size) throw malformed("it is not as long as it declares");
  if (checksum(stored, checksum(bytes.substr(0, kChecksumOffset))) != header.checksum) {
    throw Error("a batch is damaged: its checksum is wrong");
  }

  auto batch = std::make_unique<Batch>();
  const size_t slots_size = header.slots * kSlotSize;
  char* slots = batch->arena.allocate(slots_size + header.plain_size, alignof(Member));
  char* payload = slots + slots_size;
  const int plain_size = static_cast<int>(header.plain_size);
  if (!header.is_compressed) {
    std::copy(stored.begin(), stored.end(), payload);
  } else if (LZ4_decompress_safe(stored.data(), payload, static_cast<int>(stored.size()), plain_size) !=
             plain_size) {
    throw malformed("it does not expand to the size that it declares");
  }
  PayloadReader({payload, header.plain_size}, {slots, slots_size}).read(header.events, limit, *batch);
  return batch;
}

}  // namespace rollway::wire
