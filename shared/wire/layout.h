#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "shared/event/batch.h"

// What the encoder and the decoder of schemas/batch.md share.
namespace rollway::wire {

constexpr std::string_view kMagic = "\xF7RWB";
constexpr uint8_t kVersion = 1;
constexpr size_t kChecksumOffset = 24;
constexpr size_t kMaxValueDepth = 256;

// The low bits of the varint that starts an event.
constexpr uint64_t kNewFields = 1;
constexpr uint64_t kNewGap = 2;
constexpr int kEventFlagBits = 2;

// The low bits of the varint that starts a value. The rest is its size.
enum class Tag : uint8_t { kSame, kNull, kFlag, kNumber, kText, kList, kObject };
constexpr int kTagBits = 3;

// Each weight covers both the encoded bytes of its part and the memory that the part decodes to.
constexpr size_t kBatchWeight = 64;
constexpr size_t kEventWeight = 64;
constexpr size_t kValueWeight = 48;

// A slot holds one member of an object or one item of a list.
constexpr size_t kSlotSize = 32;
constexpr size_t kEventSize = 40;
static_assert(sizeof(Event) <= kEventSize && sizeof(Member) <= kSlotSize && sizeof(Value) <= kSlotSize);

constexpr uint64_t memory_for(uint64_t plain_size, uint64_t events, uint64_t slots) {
  return plain_size + events * kEventSize + slots * kSlotSize;
}

size_t weigh_value(Value value);

// Weighs events in their order, walking the fields only once for a run that shares them.
class Scale {
 public:
  size_t weigh(const Event& event) {
    if (!event.fields.same_as(fields_)) {
      fields_ = event.fields;
      fields_weight_ = weigh_value(fields_);
    }
    return kEventWeight + event.body.size() + fields_weight_;
  }

 private:
  Value fields_;
  size_t fields_weight_ = 0;
};

// What the member at `index` is compared with: its counterpart in the previous event.
inline const Member* counterpart(const Value* previous, size_t index) {
  return previous != nullptr && index < previous->members().size() ? &previous->members()[index] : nullptr;
}

}  // namespace rollway::wire
