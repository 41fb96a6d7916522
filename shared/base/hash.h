#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct SHA256state_st;

namespace rollway {

// SHA-256 as 64 lower-case hex digits.
std::string sha256(std::string_view bytes);

// The same for bytes that come in pieces.
class Sha256 {
 public:
  Sha256();

  void add(std::string_view bytes);
  // Once only.
  std::string finish();

 private:
  std::shared_ptr<SHA256state_st> context_;
};

// XXH3, 64 bits: the checksum and fingerprint of every stored and sent format.
uint64_t checksum(std::string_view bytes, uint64_t seed = 0);

}  // namespace rollway
