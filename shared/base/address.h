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
  // "localhost", 127.x.x.x or ::1.
  bool is_loopback() const;
  // What listens on every interface: 0.0.0.0 or ::.
  bool is_wildcard() const;
  bool operator==(const Address&) const = default;
};

// Whether the host is written as numbers, and not as a name.
bool is_ip_address(const std::string& host);

// This machine's own name.
std::string host_name();

}  // namespace rollway
