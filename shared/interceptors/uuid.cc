#include <sys/random.h>

#include <algorithm>

#include "shared/base/hash.h"
#include "shared/interceptors/common/options.h"

namespace rollway::interceptors {
namespace {

struct UuidOptions : topology::Options {
  FieldRef field = option("field", new_field_type(), "id", "Where it goes.");
  std::string prefix = option("prefix", Type::text(), "", "Put before it.");
  bool stable =
      option("stable", Type::flag(), false,
             "Whether it comes from the node, the event's place in its source and its body, so that an event "
             "that is read again gets the same id. A source that cannot read again gives random ones.");
  bool preserve_existing = preserve_option(*this, true);
};

using Bits = std::array<uint64_t, 2>;

Bits random_bits() {
  // A keyed hash of a count: one system call serves many ids.
  thread_local Bits key{};
  thread_local uint64_t count = 0;
  if (count % 65536 == 0) ROLLWAY_CHECK(::getrandom(key.data(), sizeof key, 0) == sizeof key);
  const std::array<uint64_t, 3> state = {key[0], key[1], count++};
  const std::string_view bytes(reinterpret_cast<const char*>(state.data()), sizeof state);
  return {checksum(bytes, key[0]), checksum(bytes, key[1])};
}

// The body counts too, so that a file that is written afresh at the same offsets gets new ids.
Bits stable_bits(const Bits& node, uint64_t origin, const Event& event) {
  Bits bits{};
  for (size_t half = 0; half < bits.size(); ++half) {
    const std::array<uint64_t, 4> place = {node[half], origin, event.offset, checksum(event.body, half)};
    bits[half] = checksum({reinterpret_cast<const char*>(place.data()), sizeof place}, half);
  }
  return bits;
}

char* write_uuid(Bits bits, uint64_t version, char* out) {
  bits[0] = (bits[0] & ~uint64_t{0xF000}) | version << 12;
  bits[1] = bits[1] >> 2 | uint64_t{1} << 63;
  for (size_t digit = 0; digit < 32; ++digit) {
    if (digit >= 8 && digit <= 20 && digit % 4 == 0) *out++ = '-';
    *out++ = "0123456789abcdef"[bits[digit / 16] >> (60 - digit % 16 * 4) & 15];
  }
  return out;
}

class Uuid : public Interceptor {
 public:
  Uuid(UuidOptions options, const BuildContext& build)
      : options_(std::move(options)),
        node_{checksum(build.host_info.node_id, 0), checksum(build.host_info.node_id, 1)} {
    traits_.is_light = true;
  }

  Result apply(Event& event, Context& context) const override {
    if (options_.preserve_existing && options_.field.get(event)) return Result::kPass;
    char* const start = context.arena.allocate(options_.prefix.size() + 36);
    char* end = std::ranges::copy(options_.prefix, start).out;
    end = options_.stable && context.batch.origin != 0
              ? write_uuid(stable_bits(node_, context.batch.origin, *context.original), 8, end)
              : write_uuid(random_bits(), 4, end);
    options_.field.set(event, Value::of_text({start, end}), context.arena);
    return Result::kPass;
  }

 private:
  UuidOptions options_;
  Bits node_;
};

}  // namespace

constexpr InterceptorType uuid_interceptor = declare<UuidOptions, Uuid>("Gives each event a unique id.");

}  // namespace rollway::interceptors
