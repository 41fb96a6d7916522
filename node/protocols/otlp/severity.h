#pragma once

#include <cstdint>
#include <string_view>

namespace rollway::protocols::otlp {

// The SeverityNumber of a level's name, in any case, or 0 if it is not known.
int32_t severity_number_of(std::string_view name);

}  // namespace rollway::protocols::otlp
