#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "controller/importers/common/report.h"

namespace rollway::importers {

// Letters, digits and '_'.
bool is_variable_name(std::string_view name);
// ${env:NAME}, with a note on what the node needs to resolve it.
std::string environment_reference(std::string_view name, const std::optional<std::string>& fallback,
                                  uint32_t line, const Report& report);

// Logstash's ${NAME} and ${NAME:default}, as references that the node resolves.
std::string translate_variables(std::string_view text, uint32_t line, const Report& report);

}  // namespace rollway::importers
