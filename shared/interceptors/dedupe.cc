#include "shared/interceptors/common/limiter.h"

namespace rollway::interceptors {
namespace {

struct DedupeOptions : topology::Options {
  std::vector<FieldRef> key = option("key", key_type(), Json(),
                                     "Events with the same values here are repeats. By default, the body and "
                                     "all fields. An event without them "
                                     "passes.");
  Millis window =
      option("window", Type::duration(1ms), "1m", "How long after the first event its repeats are left out.");
  std::optional<FieldRef> count_field = option(
      "count_field", new_field_type(),
      "At the window's end, the first repeat goes out after all, with the number of repeats in this field.");
  int64_t max_memory = max_memory_option(*this);
};

KeyWindows::Rules rules_of(const DedupeOptions& options) {
  KeyWindows::Rules rules{1, options.window, static_cast<size_t>(options.max_memory)};
  if (!options.count_field) return rules;
  rules.report = [field = *options.count_field](Event& event, int64_t left_out, Context& context) {
    field.set(event, Value::of_integer(left_out, context.arena), context.arena);
  };
  return rules;
}

class Dedupe : public Limiter {
 public:
  Dedupe(const DedupeOptions& options, const BuildContext& build)
      : Limiter(options.key, rules_of(options), build) {}

 private:
  std::optional<KeyWindows::Claim> claim_of(const Event& event, const Batch& batch) const override {
    const std::optional<IdBits> key = hash_key(event);
    return key ? std::optional(KeyWindows::Claim{*key, own_time(event, batch)}) : std::nullopt;
  }
};

}  // namespace

constexpr InterceptorType dedupe_interceptor =
    declare<DedupeOptions, Dedupe>("Filters out the repeats of an event for a while.");

}  // namespace rollway::interceptors
