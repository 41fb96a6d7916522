// The functions of Kubernetes' IP and CIDR libraries.

#include <algorithm>
#include <cstring>

#include "shared/base/digits.h"
#include "shared/expression/function.h"
#include "shared/expression/output.h"
#include "shared/text/network.h"

namespace rollway::expression {
namespace {

using namespace types;

// An address, or a range with the address as it was written.
struct Prefix {
  std::array<uint8_t, 17> bytes{};  // 4 or 16, and room for `bits`
  size_t size = 0;
  size_t bits = 0;

  bool is_v4() const { return size == 4; }
  bool is_all(uint8_t byte, size_t count) const {
    return std::all_of(bytes.begin(), bytes.begin() + count, [byte](uint8_t b) { return b == byte; });
  }
};

// Servers that listen on both families log 10.0.0.1 as ::ffff:10.0.0.1, so that counts as IPv4.
std::optional<Prefix> parse_ip(std::string_view text) {
  constexpr std::array<uint8_t, 12> kMapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  std::array<uint8_t, 16> address{};
  if (!text::parse_ip_address(text, address)) return std::nullopt;
  Prefix prefix;
  if (std::memcmp(address.data(), kMapped.data(), kMapped.size()) == 0) {
    std::memcpy(prefix.bytes.data(), &address[kMapped.size()], prefix.size = 4);
  } else {
    std::memcpy(prefix.bytes.data(), address.data(), prefix.size = 16);
  }
  prefix.bits = 8 * prefix.size;
  return prefix;
}

std::optional<Prefix> parse_cidr(std::string_view text) {
  constexpr size_t kMaxSize = 50;
  const size_t slash = text.size() > kMaxSize ? std::string_view::npos : text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  std::optional<Prefix> prefix = parse_ip(text.substr(0, slash));
  const std::optional<uint64_t> bits = parse_number<uint64_t>(text.substr(slash + 1));
  if (!prefix || !bits || *bits > prefix->bits ||
      (prefix->is_v4() && text.find(':') != std::string_view::npos))
    return std::nullopt;
  prefix->bits = *bits;
  return prefix;
}

Prefix prefix_of(Datum value) {
  Prefix prefix{.size = value.size() < 16 ? size_t{4} : 16};
  std::memcpy(prefix.bytes.data(), value.text().data(), value.size());
  prefix.bits = value.is(kCidr) ? prefix.bytes[prefix.size] : 8 * prefix.size;
  return prefix;
}

Datum datum_of(Kind kind, Prefix prefix, Evaluation& evaluation) {
  prefix.bytes[prefix.size] = prefix.bits;
  return evaluation.copy(kind, {reinterpret_cast<const char*>(prefix.bytes.data()),
                                prefix.size + (kind == Kind::kCidr ? 1 : 0)});
}

template <Kind kKind>
std::optional<Prefix> read(Datum value) {
  if (!value.is(kString)) return prefix_of(value);
  return kKind == Kind::kIp ? parse_ip(value.text()) : parse_cidr(value.text());
}

Datum unreadable(Kind kind) {
  return Datum::failure(kind == Kind::kIp ? "the text is not an IP address; test it with isIP() first"
                                          : "the text is not a range such as '10.0.0.0/8'");
}

template <Kind kKind>
Datum convert(const Call& call) {
  const std::optional<Prefix> prefix = read<kKind>(call[0]);
  return prefix ? datum_of(kKind, *prefix, call.evaluation) : unreadable(kKind);
}

template <Kind kKind>
Datum contains(const Call& call) {
  const std::optional<Prefix> inner = read<kKind>(call[1]);
  if (!inner) return unreadable(kKind);
  const std::string_view outer = call.text(0);
  const size_t bits = static_cast<uint8_t>(outer.back());
  if (inner->size + 1 != outer.size() || inner->bits < bits) return Datum::of_bool(false);
  for (size_t bit = 0; bit < bits; bit += 8) {
    const unsigned difference = static_cast<uint8_t>(outer[bit / 8]) ^ inner->bytes[bit / 8];
    if (difference >> (bit + 8 > bits ? bit + 8 - bits : 0) != 0) return Datum::of_bool(false);
  }
  return Datum::of_bool(true);
}

Datum masked(const Call& call) {
  Prefix prefix = prefix_of(call[0]);
  for (size_t bit = prefix.bits; bit < 8 * prefix.size; ++bit) prefix.bytes[bit / 8] &= ~(0x80 >> bit % 8);
  return datum_of(Kind::kCidr, prefix, call.evaluation);
}

Datum is_canonical(const Call& call) {
  const Datum address = convert<Kind::kIp>(call);
  TextBuffer buffer;
  return address.is_value() ? Datum::of_bool(text_of(address, buffer) == call.text(0)) : address;
}

bool is_unspecified(const Prefix& ip) { return ip.is_all(0, ip.size); }
bool is_loopback(const Prefix& ip) {
  return ip.is_v4() ? ip.bytes[0] == 127 : ip.is_all(0, 15) && ip.bytes[15] == 1;
}

bool is_link_local_unicast(const Prefix& ip) {
  return ip.is_v4() ? ip.bytes[0] == 169 && ip.bytes[1] == 254
                    : ip.bytes[0] == 0xFE && (ip.bytes[1] & 0xC0) == 0x80;
}

bool is_link_local_multicast(const Prefix& ip) {
  return ip.is_v4() ? ip.bytes[0] == 224 && ip.bytes[1] == 0 && ip.bytes[2] == 0
                    : ip.bytes[0] == 0xFF && (ip.bytes[1] & 0x0F) == 2;
}

bool is_global_unicast(const Prefix& ip) {
  const bool is_to_many =
      ip.is_v4() ? (ip.bytes[0] & 0xF0) == 0xE0 || ip.is_all(0xFF, 4) : ip.bytes[0] == 0xFF;
  return !is_to_many && !is_unspecified(ip) && !is_loopback(ip) && !is_link_local_unicast(ip);
}

template <bool (*kTest)(const Prefix&)>
Datum test(const Call& call) {
  return Datum::of_bool(kTest(prefix_of(call[0])));
}

constexpr auto kFunctions = std::to_array<Function>({
    {"ip", kLightGlobal, {kString}, kIp, convert<Kind::kIp>},
    {"ip", kLightMethod, {kCidr}, kIp, convert<Kind::kIp>},
    {"cidr", kLightGlobal, {kString}, kCidr, convert<Kind::kCidr>},
    {"isIP",
     kLightGlobal,
     {kString},
     kBool,
     [](const Call& c) { return Datum::of_bool(parse_ip(c.text(0)).has_value()); }},
    {"isCIDR",
     kLightGlobal,
     {kString},
     kBool,
     [](const Call& c) { return Datum::of_bool(parse_cidr(c.text(0)).has_value()); }},
    {"ip.isCanonical", kLightGlobal, {kString}, kBool, is_canonical},
    {"family",
     kLightMethod,
     {kIp},
     kInt,
     [](const Call& c) { return Datum::of_int(c[0].size() == 4 ? 4 : 6); }},
    {"isUnspecified", kLightMethod, {kIp}, kBool, test<is_unspecified>},
    {"isLoopback", kLightMethod, {kIp}, kBool, test<is_loopback>},
    {"isLinkLocalUnicast", kLightMethod, {kIp}, kBool, test<is_link_local_unicast>},
    {"isLinkLocalMulticast", kLightMethod, {kIp}, kBool, test<is_link_local_multicast>},
    {"isGlobalUnicast", kLightMethod, {kIp}, kBool, test<is_global_unicast>},
    {"containsIP", kLightMethod, {kCidr, kIp | kString}, kBool, contains<Kind::kIp>},
    {"containsCIDR", kLightMethod, {kCidr, kCidr | kString}, kBool, contains<Kind::kCidr>},
    {"masked", kLightMethod, {kCidr}, kCidr, masked},
    {"prefixLength",
     kLightMethod,
     {kCidr},
     kInt,
     [](const Call& c) { return Datum::of_int(static_cast<uint8_t>(c.text(0).back())); }},
});

}  // namespace

std::span<const Function> network_functions() { return kFunctions; }

}  // namespace rollway::expression
