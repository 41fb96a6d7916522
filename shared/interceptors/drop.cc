#include "shared/interceptors/common/options.h"

namespace rollway::interceptors {
namespace {

class Drop : public Interceptor {
 public:
  explicit Drop(const topology::Options&) { traits_ = {.is_light = true, .is_filter = true}; }

  Result apply(Event&, Context&) const override { return Result::kFilter; }
};

}  // namespace

constexpr InterceptorType drop_interceptor =
    declare<topology::Options, Drop>("Filters out the events that meet `when`, or all that reach it.");

}  // namespace rollway::interceptors
