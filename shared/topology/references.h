#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace rollway::topology {

// Gives the value of ${SCHEME:NAME}, where the scheme is "node", "label", "env" or "file".
// Returns nullopt if there is no such thing, and throws Error if it is forbidden or unreadable.
using Resolver = std::function<std::optional<std::string>(std::string_view scheme, const std::string& name)>;

// Whether the text holds a reference. Throws Error for a malformed one.
bool has_reference(std::string_view text);

// The text with its references replaced and $${ unescaped. Values are not searched again. Throws Error.
std::string resolve_references(std::string_view text, const Resolver& resolver);

}  // namespace rollway::topology
