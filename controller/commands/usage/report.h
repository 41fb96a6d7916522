#pragma once

#include <string>
#include <string_view>

#include "controller/commands/usage/savings.h"

// What `usage` prints. All of this is pure.
namespace rollway::commands {

// The result as --json gives it, with the first `top` patterns and fields.
Json usage_report(const UsageSample& sample, const Ranking& ranking, const Savings& savings, size_t top);

// The same for a person.
std::string format_report(const Json& report);

// Writes \uXXXX for each character that could steer a terminal or reorder a line, and U+FFFD for a byte that
// is not UTF-8. JSON text keeps its meaning.
std::string escape_for_terminal(std::string_view text);

}  // namespace rollway::commands
