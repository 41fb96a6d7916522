#include "shared/interceptors/common/times.h"

namespace rollway::interceptors {
namespace {

struct TimestampOptions : topology::Options {
  FieldRef field = option("field", new_field_type(), "@timestamp", "Where it goes.");
  TimeOutputOptions output{*this};
  bool preserve_existing = preserve_option(*this);

  void check(const topology::Findings& findings) const { output.check(findings); }
};

class Timestamp : public Interceptor {
 public:
  explicit Timestamp(TimestampOptions options) : options_(std::move(options)) {
    traits_ = {.is_light = true, .is_cacheable = options_.field.is_plain_field()};
  }

  Result apply(Event& event, Context& context) const override {
    if (!options_.preserve_existing || !options_.field.get(event))
      options_.field.set(event, output_.write({context.batch.received}, context.arena), context.arena);
    return Result::kPass;
  }

 private:
  TimestampOptions options_;
  TimeOutput output_{options_.output};
};

}  // namespace

constexpr InterceptorType timestamp_interceptor =
    declare<TimestampOptions, Timestamp>("Adds the time at which the event was received.");

}  // namespace rollway::interceptors
