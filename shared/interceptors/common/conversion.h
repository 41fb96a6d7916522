#pragma once

#include <optional>

#include "shared/interceptors/common/interceptor.h"

namespace rollway::interceptors {

enum class Conversion { kInteger, kFloat, kBoolean, kString };

// Converts a scalar. After nullopt, the context has the reason.
std::optional<Value> convert_scalar(Value value, Conversion conversion, Context& context);

}  // namespace rollway::interceptors
