#include "controller/importers/common/option_values.h"

#include <algorithm>
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::importers {
namespace {

// The units go from the largest down to 1.
Json in_units(int64_t amount, std::initializer_list<std::pair<int64_t, const char*>> units) {
  const auto* unit = units.begin();
  while (unit->first != 1 && (amount == 0 || amount % unit->first != 0)) ++unit;
  return fmt::format("{}{}", amount / unit->first, unit->second);
}

}  // namespace

Json size_of(std::optional<int64_t> bytes) {
  return bytes ? in_units(*bytes, {{kGiB, "GiB"}, {kMiB, "MiB"}, {kKiB, "KiB"}, {1, "B"}}) : Json();
}

Json duration_of(std::optional<int64_t> count, int64_t unit_millis) {
  if (!count) return {};
  return in_units(*count * unit_millis, {{3'600'000, "h"}, {60'000, "m"}, {1000, "s"}, {1, "ms"}});
}

Json encoding_of(std::string_view charset) {
  return only_if(!is_among(lower(charset), {"", "utf-8", "utf8"}), charset);
}

std::string address_of(std::string_view host, std::string_view port) {
  const bool is_ipv6 = contains(host, ":") && !contains(host, "[") && !contains(host, "$");
  return is_ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::string with_port(std::string_view address, std::string_view port) {
  return contains(address, ":") && !address.ends_with(']') ? std::string(address) : address_of(address, port);
}

std::string as_name(std::string_view text) {
  std::string name(text.substr(0, 120));
  std::ranges::replace_if(name, [](char c) { return !is_alphanumeric(c) && c != '-' && c != '.'; }, '_');
  return is_name(name) ? name : "_" + name;
}

}  // namespace rollway::importers
