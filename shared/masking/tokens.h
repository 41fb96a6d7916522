#pragma once

#include <string_view>

#include "shared/masking/secret.h"

// Credentials that can be told by their own form.
namespace rollway::masking {

// Every key that key_in() finds has this many letters, digits, `_` and `-` in a row.
constexpr size_t kMinKeyRun = 16;

// The JWT, or the key with a vendor's prefix, in the run of such characters that starts at `start`.
Span key_in(std::string_view text, size_t start);

// What follows `Bearer` or `Basic`, if one of them ends at `space`.
Span credentials_after(std::string_view text, size_t space);

// The content of a private key in PEM, if its `BEGIN` is at `begin`.
Span private_key_at(std::string_view text, size_t begin);

}  // namespace rollway::masking
