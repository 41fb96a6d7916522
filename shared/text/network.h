#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace rollway::text {

// An IPv6 address, or an IPv4 address as ::ffff:a.b.c.d. Returns whether `text` is one.
bool parse_ip_address(std::string_view text, std::array<uint8_t, 16>& address);

// A range of IP addresses, such as 10.0.0.0/8 or fd00::/8, or a single address.
class Network {
 public:
  // Throws Error.
  explicit Network(std::string_view text);

  // False for text that is not an address. ::ffff:10.0.0.1 counts as 10.0.0.1.
  bool contains(std::string_view address) const;

 private:
  std::array<uint8_t, 16> address_{};
  int bits_ = 128;
};

}  // namespace rollway::text
