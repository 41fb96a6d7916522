#include "shared/interceptors/common/limiter.h"

namespace rollway::interceptors {
namespace {

struct ThrottleOptions : topology::Options {
  int64_t limit = required("limit", Type::integer(1), "The most events of one key in a period.");
  Millis per = option("per", Type::duration(1ms), "1s", "The period.");
  std::vector<FieldRef> key =
      option("key", key_type(), Json(),
             "Each set of values here has a limit of its own. Events without them share one.");
  FieldRef count_field = option("count_field", field_type(), "throttled",
                                "The field of the report that says how many events were left out.");
  int64_t max_memory = max_memory_option(*this);
};

// The report keeps the fields of the first event that was left out, so that it goes where that would have
// gone.
void write_report(const FieldRef& count_field, Event& event, int64_t left_out, Context& context) {
  Arena& arena = context.arena;
  event.fields = without_metadata(event.fields, kParsedBody, arena).without("message", arena);
  event.body = arena.copy(fmt::format("throttle left out {} event{}", left_out, left_out == 1 ? "" : "s"));
  count_field.set(event, Value::of_integer(left_out, arena), arena);
}

class Throttle : public Limiter {
 public:
  Throttle(const ThrottleOptions& options, const BuildContext& build)
      : Limiter(options.key,
                {options.limit, options.per, static_cast<size_t>(options.max_memory),
                 std::bind_front(write_report, options.count_field)},
                build) {}

 private:
  std::optional<KeyWindows::Claim> claim_of(const Event& event, const Batch& batch) const override {
    KeyWindows::Claim claim{key_.is_empty() ? IdBits() : hash_key(event).value_or(IdBits()),
                            own_time(event, batch)};
    // Each period of the events' own time is counted apart, since those of several files or hosts arrive
    // mixed.
    if (claim.time) {
      *claim.time -= (*claim.time % rules_.period.count() + rules_.period.count()) % rules_.period.count();
      claim.key[0] += *claim.time + 1;
    }
    return claim;
  }
};

}  // namespace

constexpr InterceptorType throttle_interceptor = declare<ThrottleOptions, Throttle>(
    "Keeps at most `limit` events in each period, and then adds one that says how many it left out.");

}  // namespace rollway::interceptors
