#include "shared/text/network.h"

#include <arpa/inet.h>

#include <algorithm>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/text/civil_time.h"

namespace rollway::text {
namespace {

bool is_version_6(std::string_view text) { return text.find(':') != std::string_view::npos; }

}  // namespace

bool parse_ip_address(std::string_view text, std::array<uint8_t, 16>& address) {
  std::array<char, INET6_ADDRSTRLEN> ended{};
  if (text.size() >= ended.size() || text.find('\0') != std::string_view::npos) return false;
  std::copy(text.begin(), text.end(), ended.begin());
  if (is_version_6(text)) return ::inet_pton(AF_INET6, ended.data(), address.data()) == 1;
  address = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  return ::inet_pton(AF_INET, ended.data(), &address[12]) == 1;
}

Network::Network(std::string_view text) {
  const std::string_view address = text.substr(0, text.find('/'));
  bool is_valid = parse_ip_address(address, address_);
  if (address.size() < text.size()) {
    std::string_view length = text.substr(address.size() + 1);
    is_valid = is_valid && take_digits(length, 1, 3, bits_) && length.empty();
    if (!is_version_6(address)) bits_ += 96;
  }
  if (!is_valid || bits_ > 128) {
    throw Error(R"({} is not a network; write one as "10.0.0.0/8" or "fd00::/8")", quote(text));
  }
}

bool Network::contains(std::string_view address) const {
  std::array<uint8_t, 16> other{};
  if (!parse_ip_address(address, other)) return false;
  for (int bit = 0; bit < bits_; bit += 8) {
    if ((other[bit / 8] ^ address_[bit / 8]) >> std::max(0, bit + 8 - bits_) != 0) return false;
  }
  return true;
}

}  // namespace rollway::text
