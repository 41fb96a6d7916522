#include <algorithm>

#include "shared/base/hash.h"
#include "shared/interceptors/common/event_ids.h"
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

// The body counts too, so that a file that is written afresh at the same offsets gets new ids.
IdBits stable_bits(const IdBits& node, uint64_t origin, const Event& event) {
  IdBits bits{};
  for (size_t half = 0; half < bits.size(); ++half) {
    const std::array<uint64_t, 4> place = {node[half], origin, event.offset, checksum(event.body, half)};
    bits[half] = checksum({reinterpret_cast<const char*>(place.data()), sizeof place}, half);
  }
  return bits;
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
    char* const start = context.arena.allocate(options_.prefix.size() + kUuidSize);
    char* end = std::ranges::copy(options_.prefix, start).out;
    end =
        options_.stable && context.batch.origin != 0
            ? write_uuid(stable_bits(node_, context.batch.origin, {context.original->body, {}, event.offset}),
                         8, end)
            : write_uuid(random_bits(), 4, end);
    options_.field.set(event, Value::of_text({start, end}), context.arena);
    if (context.tracks_ids) context.ids.emplace_back(start, end);
    return Result::kPass;
  }

 private:
  UuidOptions options_;
  IdBits node_;
};

}  // namespace

constexpr InterceptorType uuid_interceptor = declare<UuidOptions, Uuid>("Gives each event a unique id.");

}  // namespace rollway::interceptors
