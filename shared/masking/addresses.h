#pragma once

#include <string>
#include <string_view>

#include "shared/masking/secret.h"

// Email and IP addresses in text.
namespace rollway::masking {

// The address whose `@` is at `at`.
Span email_at(std::string_view text, size_t at);

// The address whose last dot is at `dot`. Three groups of digits with their dots must lead up to it.
Span ipv4_at(std::string_view text, size_t dot);

// The hex digits, colons and dots around a colon, and the address among them.
Span ipv6_candidate(std::string_view text, size_t colon);
Span ipv6_in(std::string_view text, Span candidate);

// Whether four numbers with dots are a version if this text, such as a field's name, comes before them.
bool names_version(std::string_view text);

// The same text for every way to write an address. ::ffff:10.0.0.1 gives 10.0.0.1.
std::string canonical_ip(std::string_view address);

}  // namespace rollway::masking
