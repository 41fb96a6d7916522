#pragma once

#include <cstddef>
#include <string_view>

namespace rollway {

// The room that write_json_string needs for a text of this size.
constexpr size_t json_string_room(size_t size) { return 6 * size + 2; }

// Writes `text` as a JSON string with its quotes, and returns the end. Valid for any bytes: each one
// that is not part of well-formed UTF-8 becomes U+FFFD, and is counted in `replaced`.
char* write_json_string(std::string_view text, char* out, size_t& replaced);

}  // namespace rollway
