#pragma once

#include <optional>
#include <string_view>

#include "shared/interceptors/common/interceptor.h"

namespace rollway::interceptors {

enum class Conversion { kString, kInteger, kFloat, kBoolean };

// Also takes grok's "int", "long" and "double". Throws Error.
Conversion conversion_named(std::string_view name);

// A scalar as another kind. After nullopt, the context has the reason.
std::optional<Value> convert_scalar(Value value, Conversion conversion, Context& context);

}  // namespace rollway::interceptors
