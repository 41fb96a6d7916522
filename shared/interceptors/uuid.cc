#include <sys/random.h>

#include <algorithm>

#include "shared/base/error.h"
#include "shared/base/hash.h"
#include "shared/interceptors/common/chain.h"
#include "shared/interceptors/common/registry.h"

namespace rollway::interceptors {
namespace {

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
  Uuid(const Json& options, const BuildContext& build)
      : target_(options["field"].text()),
        prefix_(options["prefix"].text()),
        is_stable_(options["stable"].flag()),
        preserve_(options["preserve_existing"].flag()),
        node_{checksum(build.host_info.node_id, 0), checksum(build.host_info.node_id, 1)} {
    traits_.is_light = true;
  }

  Result apply(Event& event, Context& context) const override {
    if (preserve_ && target_.get(event)) return Result::kPass;
    char* const start = context.arena.allocate(prefix_.size() + 36);
    char* end = std::copy(prefix_.begin(), prefix_.end(), start);
    end = is_stable_ && context.batch.origin != 0
              ? write_uuid(stable_bits(node_, context.batch.origin, *context.original), 8, end)
              : write_uuid(random_bits(), 4, end);
    target_.set(event, Value::of_text({start, end}), context.arena);
    return Result::kPass;
  }

 private:
  FieldRef target_;
  std::string prefix_;
  bool is_stable_;
  bool preserve_;
  Bits node_;
};

}  // namespace

InterceptorType uuid_interceptor() {
  return {
      "uuid",
      "Gives each event a unique id.",
      {
          {"field", topology::Type::new_field(), "id", "Where it goes."},
          {"prefix", topology::Type::text(), "", "Put before it."},
          {"stable", topology::Type::flag(), false,
           "Whether it comes from the node, the event's place in its source and its body, so that an event "
           "that is read again gets the same id. A source that cannot read again gives random ones."},
          preserve_option(true),
      },
      make<Uuid>};
}

}  // namespace rollway::interceptors
