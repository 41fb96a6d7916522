#include "shared/interceptors/common/event_ids.h"

#include <sys/random.h>

#include "shared/base/error.h"
#include "shared/base/hash.h"
#include "shared/interceptors/common/rewrite.h"

namespace rollway::interceptors {

char* write_uuid(IdBits bits, uint64_t version, char* out) {
  bits[0] = (bits[0] & ~uint64_t{0xF000}) | version << 12;
  bits[1] = bits[1] >> 2 | uint64_t{1} << 63;
  for (size_t digit = 0; digit < 32; ++digit) {
    if (digit >= 8 && digit <= 20 && digit % 4 == 0) *out++ = '-';
    *out++ = "0123456789abcdef"[bits[digit / 16] >> (60 - digit % 16 * 4) & 15];
  }
  return out;
}

IdBits random_bits() {
  // A keyed hash of a count: one system call serves many ids.
  thread_local IdBits key{};
  thread_local uint64_t count = 0;
  if (count % 65536 == 0) ROLLWAY_CHECK(::getrandom(key.data(), sizeof key, 0) == sizeof key);
  const std::array<uint64_t, 3> state = {key[0], key[1], count++};
  const std::string_view bytes(reinterpret_cast<const char*>(state.data()), sizeof state);
  return {checksum(bytes, key[0]), checksum(bytes, key[1])};
}

std::vector<std::string> derive_identity(Event& event, uint64_t number, Context& context) {
  event.offset = checksum({reinterpret_cast<const char*>(&event.offset), sizeof event.offset}, number);
  std::vector<std::string> ids = context.ids;
  for (std::string& id : ids) {
    const std::string old = id;
    write_uuid({checksum(old, 2 * number), checksum(old, 2 * number + 1)}, 8,
               id.data() + id.size() - kUuidSize);
    const Value derived = Value::of_text(context.arena.copy(id));
    event.fields = *rewrite_scalars(event.fields, context.arena, [&](Value scalar) {
      return std::optional(scalar.text() == old ? derived : scalar);
    });
  }
  return ids;
}

}  // namespace rollway::interceptors
