#pragma once

#include <string>

namespace rollway::fleet {

constexpr const char* kTapTokenVariable = "ROLLWAY_TAP_TOKEN";

// The token that lets a command see a node's events: from the file or, if `file` is "", from the
// environment; "" if there is none. Throws Error if it is too short, or unfit for an HTTP header.
std::string load_tap_token(const std::string& file);

}  // namespace rollway::fleet
