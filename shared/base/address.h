#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rollway {

// "host:port" or "[::1]:port".
struct Address {
  std::string host;
  uint16_t port = 0;

  // Throws Error. It looks nothing up.
  static Address parse(std::string_view text);
  std::string text() const;
  bool operator==(const Address&) const = default;
};

// This machine's own name.
std::string host_name();

}  // namespace rollway
