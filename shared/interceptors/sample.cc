#include <cmath>

#include "shared/base/hash.h"
#include "shared/interceptors/common/event_ids.h"
#include "shared/interceptors/common/event_key.h"

namespace rollway::interceptors {
namespace {

struct SampleOptions : topology::Options {
  double rate = required("rate", Type::number(), "The share of events to keep, from 0 to 1.");
  std::vector<FieldRef> key = option("key", key_type(), Json(),
                                     "Events with the same values here are all kept or all left out, on "
                                     "every node. An event without them is "
                                     "sampled by itself.");

  void check(const topology::Findings& findings) const {
    if (std::isnan(rate) || rate < 0 || rate > 1)
      findings.error("rate", "give a share from 0 to 1, such as 0.01 for one event in 100");
  }
};

class Sample : public Interceptor {
 public:
  Sample(const SampleOptions& options, const BuildContext& build)
      : rate_(options.rate), key_(options.key), seed_(checksum(build.state_key(""))) {
    traits_ = {.is_light = true, .is_filter = true};
  }

  Result apply(Event& event, Context& context) const override {
    if (context.is_replay) return Result::kPass;
    const std::optional<uint64_t> hash = key_.is_empty() ? std::nullopt : key_.hash(event);
    // The top 53 bits as a share, so a lower rate keeps some of what a higher one does.
    const double share = static_cast<double>((hash ? *hash : draw(event, context)) >> 11) * 0x1p-53;
    return share < rate_ ? Result::kPass : Result::kFilter;
  }

 private:
  // From the event's place, so that it is kept again if it is read again after a crash.
  uint64_t draw(const Event& event, const Context& context) const {
    if (context.batch.origin == 0) return random_bits()[0];
    const std::array<uint64_t, 2> place{context.batch.origin, event.offset};
    return checksum({reinterpret_cast<const char*>(place.data()), sizeof place}, seed_);
  }

  const double rate_;
  const EventKey key_;
  const uint64_t seed_;  // differs for each sample step of a source, so that their rates multiply
};

}  // namespace

constexpr InterceptorType sample_interceptor = declare<SampleOptions, Sample>("Keeps a share of the events.");

}  // namespace rollway::interceptors
