#include "shared/base/address.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "shared/base/digits.h"
#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway {

Address Address::parse(std::string_view text) {
  const auto refuse = [text](std::string_view fix) {
    return Error("{} is not an address; {}", quote(text), fix);
  };
  const std::string_view written = trim(text);
  if (written.find(',') != std::string_view::npos) throw refuse("give each host:port as its own list item");
  if (written.find("://") != std::string_view::npos) throw refuse("write host:port, with no scheme");
  const size_t colon = written.rfind(':');
  if (colon == std::string_view::npos || colon == 0) throw refuse("write host:port");

  std::string_view host = written.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":[] \t/") != std::string_view::npos) {
    throw refuse("write host:port, or [address]:port for IPv6");
  }
  const auto port = parse_number<uint16_t>(written.substr(colon + 1));
  if (!port) throw refuse("its port must be a number up to 65535");
  return {std::string(host), *port};
}

std::string Address::text() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

bool Address::is_loopback() const {
  return lower(host) == "localhost" || host == "::1" || (host.starts_with("127.") && is_ip_address(host));
}

bool Address::is_wildcard() const { return host.empty() || host == "0.0.0.0" || host == "::"; }

bool is_ip_address(const std::string& host) {
  in6_addr bytes{};
  return ::inet_pton(AF_INET, host.c_str(), &bytes) == 1 || ::inet_pton(AF_INET6, host.c_str(), &bytes) == 1;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

}  // namespace rollway
