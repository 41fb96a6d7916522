#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "shared/masking/secret.h"
#include "shared/masking/unescaped.h"

// Secrets that only their name or their place tells, such as password=… and the password in a URL.
namespace rollway::masking {

// What a name says of its value.
enum class Name : uint8_t {
  kOrdinary,
  kPassword,
  kToken,         // also an ordinary word, as in "unexpected token: else"
  kDirectory,     // pwd, which is a password unless it is a path
  kHeader,        // Authorization and Cookie, whose values have spaces
  kSecurityCode,  // of a card
};

// By the name that `text` ends with.
Name classify_name(std::string_view text);

// The secret in the whole value of such a name, if it is of one of `kinds`.
Secret secret_in_value(Name name, std::string_view value, Kinds kinds);

// Adds the secrets of the pair whose `=`, `:` or `>` is at `separator`, or of the flag whose name starts at
// `start`. Each returns how far it has read.
size_t find_in_pair(const Unescaped& input, size_t separator, Kinds kinds, std::vector<Secret>& found);
size_t find_in_flag(const Unescaped& input, size_t start, Kinds kinds, std::vector<Secret>& found);

// The password of the URL whose `://` is at `colon`. If there is none, the empty span is where the search
// ended, and no URL before that has one.
Span url_password(const Unescaped& input, size_t colon);

// The password in Go's form of a MySQL address, user:password@tcp(host), whose `@` is at `at`.
Span dsn_password(std::string_view text, size_t at);

}  // namespace rollway::masking
