#pragma once

#include <optional>
#include <string>
#include <string_view>

// Bytes as text. The time taken does not depend on the bytes, so they may be secret.
namespace rollway::crypto {

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view text);

// The standard alphabet, with padding.
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

// The alphabet for URLs, without padding.
std::string to_base64url(std::string_view bytes);
std::optional<std::string> from_base64url(std::string_view text);

// For the C libraries, which take bytes as unsigned char.
inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
inline unsigned char* buffer_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace rollway::crypto
