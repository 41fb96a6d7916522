#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rollway {

// SHA-256 as 64 lower-case hex digits.
std::string sha256(std::string_view bytes);

// XXH3, 64 bits: the checksum and fingerprint of every stored and sent format.
uint64_t checksum(std::string_view bytes, uint64_t seed = 0);

}  // namespace rollway
