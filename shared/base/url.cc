#include "shared/base/url.h"

#include <algorithm>

#include "shared/base/digits.h"
#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway {
namespace {

// What RFC 3986 allows in a path or a query, besides the unreserved characters.
constexpr std::string_view kAllowedInTarget = "%!$&'()*+,;=:@/?";

bool is_unreserved(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         std::string_view("-._~").find(c) != std::string_view::npos;
}

uint16_t default_port(bool is_https) { return is_https ? 443 : 80; }

Address parse_authority(std::string_view text, bool is_https) {
  const bool is_bracketed = text.starts_with('[');
  const size_t end = is_bracketed ? text.find(']') : text.find(':');
  const std::string host = lower(is_bracketed ? text.substr(1, end - 1) : text.substr(0, end));
  if (host.empty()) throw Error("the URL has no host; write it as https://host:port/path");
  if (is_bracketed ? end == std::string_view::npos || !is_ip_address(host)
                   : !std::ranges::all_of(host, is_unreserved)) {
    throw Error("the URL's host is neither a name nor an IP address; write IPv6 as [address]");
  }
  if (end == std::string_view::npos || (is_bracketed && end + 1 == text.size()))
    return {host, default_port(is_https)};
  const std::string_view rest = text.substr(is_bracketed ? end + 1 : end);
  const auto port = rest.starts_with(':') ? parse_number<uint16_t>(rest.substr(1)) : std::nullopt;
  if (port.value_or(0) == 0) throw Error("the URL's port must be a number from 1 to 65535");
  return {host, *port};
}

void set_target(Url& url, std::string_view target) {
  target = target.substr(0, target.find('#'));
  const size_t question = std::min(target.find('?'), target.size());
  url.path = question == 0 ? "/" : percent_encode(target.substr(0, question), kAllowedInTarget);
  url.query = percent_encode(target.substr(std::min(question + 1, target.size())), kAllowedInTarget);
}

}  // namespace

Url Url::parse(std::string_view text) {
  text = trim(text);
  const size_t separator = text.find("://");
  const std::string scheme = separator == std::string_view::npos ? "" : lower(text.substr(0, separator));
  if (scheme != "http" && scheme != "https") throw Error("the URL must start with http:// or https://");
  text.remove_prefix(separator + 3);
  std::string_view authority = text.substr(0, text.find_first_of("/?#"));
  Url url{.is_https = scheme == "https"};
  set_target(url, text.substr(authority.size()));
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    url.login = percent_decode(authority.substr(0, at));
    authority.remove_prefix(at + 1);
  }
  if (authority.find(',') != std::string_view::npos) throw Error("give one URL here, not a list with commas");
  url.address = parse_authority(authority, url.is_https);
  return url;
}

Url Url::resolve(std::string_view location) const {
  location = trim(location);
  if (location.starts_with("//")) return parse(fmt::format("{}:{}", is_https ? "https" : "http", location));
  if (location.find(':') < location.find_first_of("/?#")) return parse(location);
  Url url{.is_https = is_https, .address = address};
  const std::string base = location.starts_with('/')   ? ""
                           : location.starts_with('?') ? path
                                                       : path.substr(0, path.rfind('/') + 1);
  set_target(url, base + std::string(location));
  return url;
}

Url Url::below(std::string_view segments) const {
  Url url = *this;
  url.path.erase(url.path.find_last_not_of('/') + 1);
  url.path.append(segments.starts_with('/') ? "" : "/").append(segments);
  return url;
}

Url& Url::add_query(std::string_view key, std::string_view value) {
  query += fmt::format("{}{}={}", query.empty() ? "" : "&", percent_encode(key), percent_encode(value));
  return *this;
}

std::string Url::authority() const {
  const std::string text = address.text();
  return address.port == default_port(is_https) ? text.substr(0, text.rfind(':')) : text;
}

std::string Url::origin() const { return fmt::format("{}://{}", is_https ? "https" : "http", authority()); }

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if (is_unreserved(c) || kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<uint8_t>(c));
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = text[i] == '%' && i + 2 < text.size() ? parse_number<uint8_t>(text.substr(i + 1, 2), 16)
                                                            : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[i];
    if (byte) i += 2;
  }
  return decoded;
}

}  // namespace rollway
