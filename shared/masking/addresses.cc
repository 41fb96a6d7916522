#include "shared/masking/addresses.h"

#include <arpa/inet.h>

#include <array>
#include <optional>

#include "shared/masking/characters.h"

namespace rollway::masking {
namespace {

bool is_non_ascii(char c) { return (c & 0x80) != 0; }

std::optional<in6_addr> parse_ipv6(std::string_view text) {
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  in6_addr address{};
  if (text.size() >= terminated.size()) return std::nullopt;
  text.copy(terminated.data(), text.size());
  return inet_pton(AF_INET6, terminated.data(), &address) == 1 ? std::optional(address) : std::nullopt;
}

// Only the ranges that are in use, which leaves out names such as `face::add` and ids such as 20:00:00:25:….
bool is_ipv6(std::string_view text) {
  const std::optional<in6_addr> address = parse_ipv6(text);
  if (!address) return false;
  const int first = address->s6_addr[0] << 8 | address->s6_addr[1];
  if (first == 0) return text.starts_with("0") ? text.find(':') != 2 : std::ranges::any_of(text, is_digit);
  return (first >= 0x2000 && first < 0x4000) || (first >= 0xFC00 && first < 0xFE00) ||
         (first >= 0xFE80 && first <= 0xFEC0) || first >= 0xFF00 || text.starts_with("64:ff9b:");
}

bool is_version(std::string_view text, Span span, const std::array<int, 4>& numbers) {
  const char after = char_at(text, span.end);
  if (after == ':' && is_digit(char_at(text, span.end + 1))) return false;
  if (after == '.' && is_any(text.substr(span.end + 1, 3), "jar tar zip")) return true;
  const char before = char_at(text, span.start - 1);
  if (text.substr(0, span.start).ends_with("~~")) return true;  // Windows packages
  if (before == '/') {
    // A product, as in Chrome/119.0.0.0. Java writes host/10.0.0.1, so the numbers must also look the part.
    const bool is_product = is_upper(text[skip_back(text, span.start - 1, is_letter)]);
    return is_product && numbers[0] != 10 && numbers[0] != 192 && numbers[1] == 0;
  }
  // As in v1.2.3.4 and python3.9.1.2, but not in host192.0.2.1.
  if (is_letter(before)) return to_lower(before) == 'v' || numbers[0] < 10;
  return names_version(label_before(text, span.start));
}

}  // namespace

Span email_at(std::string_view text, size_t at) {
  size_t start =
      skip_back(text, at, [](char c) { return is_word(c) || is_non_ascii(c) || is_one_of(c, ".+'"); });
  start = skip(text, start, [](char c) { return is_one_of(c, ".'"); });
  if (start == at) return {};
  Span last_label;
  for (size_t label = at + 1;;) {
    const size_t end = skip(text, label, [](char c) { return is_word(c) || is_non_ascii(c); });
    const size_t letters_end = skip(text, label, is_letter);
    if (label > at + 1 && letters_end >= label + 2 && !is_digit(char_at(text, letters_end)))
      last_label = {label, letters_end};
    if (end == label || char_at(text, end) != '.') break;
    label = end + 1;
  }
  // As in logo@2x.png and getty@tty1.service.
  const bool is_file = is_any(text.substr(last_label.start, last_label.size()),
                              "png jpg jpeg gif svg webp js css service socket");
  return last_label.is_empty() || is_file ? Span{} : Span{start, last_label.end};
}

Span ipv4_at(std::string_view text, size_t dot) {
  const size_t end = skip(text, dot + 1, is_digit);
  std::array<int, 4> numbers{};
  size_t start = end + 1;
  for (size_t i = numbers.size(); i-- > 0;) {
    const size_t group_end = start - 1;
    start = skip_back(text, group_end, is_digit);
    if (start == group_end || group_end - start > 3) return {};
    for (size_t at = start; at < group_end; ++at) numbers[i] = 10 * numbers[i] + (text[at] - '0');
    if (numbers[i] > 255) return {};
  }
  const auto joins = [text](size_t at, size_t next) {
    return is_letter(char_at(text, at)) || (char_at(text, at) == '.' && is_digit(char_at(text, next)));
  };
  if (char_at(text, start - 1) == '.' && is_digit(char_at(text, start - 2))) return {};
  if (joins(end, end + 1)) {
    // tcpdump and BSD's netstat write the port after a dot.
    const size_t port_end = skip(text, end + 1, is_digit);
    if (text[end] != '.' || port_end - end < 3 || port_end - end > 6 || joins(port_end, port_end + 1) ||
        numbers[0] < 10)
      return {};
  }
  return is_version(text, {start, end}, numbers) ? Span{} : Span{start, end};
}

Span ipv6_candidate(std::string_view text, size_t colon) {
  const auto is_part = [](char c) { return is_hex(c) || c == ':'; };
  size_t end = skip(text, colon, is_part);
  // The last 32 bits may be written as in IPv4.
  const size_t dotted_end = skip(text, end, [](char c) { return is_digit(c) || c == '.'; });
  if (std::count(text.begin() + end, text.begin() + dotted_end, '.') >= 3)
    end = std::max(end, skip_back(text, dotted_end, [](char c) { return c == '.'; }));
  return {skip_back(text, colon, is_part), end};
}

Span ipv6_in(std::string_view text, Span candidate) {
  std::string_view rest = text.substr(candidate.start, candidate.size());
  const auto drop_first = [](std::string_view part) {
    return part.substr(std::min(part.find(':') + 1, part.size()));
  };
  const auto drop_last = [](std::string_view part) { return part.substr(0, part.rfind(':')); };
  // A group that is part of a word belongs to that word, as in source:fe80::1.
  if (is_alnum(char_at(text, candidate.start - 1))) rest = drop_first(rest);
  if (is_alnum(char_at(text, candidate.end))) rest = drop_last(rest);
  if (rest.starts_with(":::") || (rest.starts_with(':') && !rest.starts_with("::"))) rest.remove_prefix(1);
  if (rest.ends_with(':') && !rest.ends_with("::")) rest.remove_suffix(1);
  // Without brackets, a port or a label looks like one more group.
  for (const std::string_view address : {rest, drop_last(rest), drop_first(rest)}) {
    const auto start = static_cast<size_t>(address.data() - text.data());
    if (is_ipv6(address)) return {start, start + address.size()};
  }
  return {};
}

bool names_version(std::string_view text) {
  if (text.empty() || !is_one_of(to_lower(text.back()), "nrvde")) return false;
  return ends_with_any(text, "version") ||
         is_any(text.substr(skip_back(text, text.size(), is_letter)), "ver rv build release");
}

std::string canonical_ip(std::string_view address) {
  const std::optional<in6_addr> parsed = parse_ipv6(address);
  if (!parsed) return std::string(address);
  std::array<char, INET6_ADDRSTRLEN> text{};
  const bool is_mapped = IN6_IS_ADDR_V4MAPPED(&*parsed);
  return inet_ntop(is_mapped ? AF_INET : AF_INET6, &parsed->s6_addr[is_mapped ? 12 : 0], text.data(),
                   text.size());
}

}  // namespace rollway::masking
