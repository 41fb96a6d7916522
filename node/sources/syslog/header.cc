#include "node/sources/syslog/header.h"

#include <array>
#include <optional>
#include <string>

#include "node/sources/syslog/scan.h"
#include "shared/base/bom.h"

namespace rollway::sources::syslog {
namespace {

constexpr auto kNotFound = std::string_view::npos;

// Words that begin a message's text, where a host or a tag could stand.
bool is_keyword(std::string_view word) {
  constexpr auto kKeywords =
      std::to_array<std::string_view>({"TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING", "ERR", "ERROR",
                                       "CRIT", "CRITICAL", "FATAL", "SEVERE", "CEF", "LEEF"});
  return is_capital(word[0]) && std::ranges::find(kKeywords, word) != kKeywords.end();
}

// In "Error: no disk", the first word is not a program's name.
bool is_keyword_in_any_case(std::string_view word) {
  if (word.size() > 8) return false;
  std::string capitals(word);
  for (char& c : capitals) c = is_letter(c) ? static_cast<char>(c & ~0x20) : c;
  return is_keyword(capitals);
}

bool is_name_character(char c) { return is_letter(c) || is_digit(c) || (c & 0x80) != 0; }

bool is_address(std::string_view word) {
  const auto has_only = [](std::string_view text, std::string_view set) {
    return text.find_first_not_of(set) == kNotFound;
  };
  if (std::ranges::count(word, '.') == 3 && has_only(word, "0123456789.")) return true;
  const std::string_view address = word.substr(0, word.find('%'));
  return (address.find("::") != kNotFound || std::ranges::count(address, ':') == 7) &&
         has_only(address, "0123456789abcdefABCDEF:.");
}

// A relay may write "name/address" or "source@name".
bool can_be_host(std::string_view word) {
  const auto is_allowed = [](char c) { return is_name_character(c) || is_one_of(c, ".-_/@"); };
  if (word.empty() || word.size() > 255) return false;
  if (word == "(none)" || is_address(word)) return true;
  return is_name_character(word.front()) && is_name_character(word.back()) &&
         std::ranges::all_of(word, is_allowed) && !is_keyword(word);
}

// True if it cannot be an ordinary word or number in a sentence.
bool is_surely_host(std::string_view word) {
  return word == "localhost" || is_address(word) ||
         (is_letter(word[0]) && word.find_first_of("0123456789.-_") != kNotFound);
}

// The name in Cisco's "%LINK-3-UPDOWN:" or Huawei's "%%01IFNET/4/LINK_STATE(l)[3]:", or "".
// Huawei's traps have no percent signs.
std::string_view mnemonic_of(std::string_view text) {
  const bool has_sign = skip(text, "%");
  if (!has_sign && (text.empty() || !is_capital(text[0]))) return {};
  if (skip(text, "%")) take_while(text, is_digit);
  const std::string_view name =
      take_while(text, [](char c) { return is_letter(c) || is_digit(c) || is_one_of(c, "-_/"); });
  if (!has_sign && (std::ranges::count(name, '/') != 2 || !text.starts_with(':'))) return {};
  for (size_t at = 2; at + 2 < name.size(); ++at) {
    if (is_digit(name[at]) && is_one_of(name[at - 1], "-/") && name[at + 1] == name[at - 1]) return name;
  }
  return {};
}

bool starts_with_mnemonic(std::string_view text) { return !mnemonic_of(text).empty(); }

// "app: ", "app[42]: " or "app[42] "
bool take_tag(std::string_view& text, Parts& parts) {
  const auto is_allowed = [](char c) { return is_name_character(c) || is_one_of(c, "._-/()@+#*~$\\"); };
  if (starts_with_mnemonic(text)) return false;
  std::string_view rest = text;
  const std::string_view app = take_while(rest, is_allowed);
  if (app.empty() || std::ranges::all_of(app, is_digit)) return false;
  std::string_view pid;
  if (skip(rest, "[")) {
    pid = take_until(rest, " ]\"");
    if (!skip(rest, "]")) return false;
  }
  if (pid.empty() && is_keyword_in_any_case(app)) return false;
  const bool has_colon = skip(rest, ":");
  const bool has_space = skip(rest, " ") || rest.empty();
  const bool has_number = !pid.empty() && std::ranges::all_of(pid, is_digit);
  if (has_number ? !has_colon && !has_space : !has_colon || !has_space) return false;
  parts.app = app;
  parts.pid = pid;
  text = rest;
  return true;
}

// Whether the word before this text would be out of place in a sentence.
bool can_only_follow_host(std::string_view text) {
  if (text.starts_with("last message repeated") || text.starts_with("-- MARK --")) return true;
  const std::string_view word = take_word(text);
  if (word.empty()) return false;
  const bool is_data = is_one_of(word[0], "{[<") || word.find_first_of("=|,") < word.size() - 1;
  return is_data || word.ends_with(':') || is_keyword(word) || starts_with_mnemonic(word) ||
         word.find('[') != kNotFound || word.starts_with("CEF:");
}

// "host ", or a device's "host : " and "host: ".
bool take_host(std::string_view& text, Parts& parts) {
  std::string_view rest = text;
  std::string_view word = take_word(rest);
  skip_spaces(rest);
  if (word.ends_with(':') && starts_with_mnemonic(rest)) word.remove_suffix(1);
  if (rest.empty() || !can_be_host(word) || (std::ranges::all_of(word, is_digit) && word.size() < 5))
    return false;
  const bool has_colon = skip(rest, ": ");
  if (!has_colon && !can_only_follow_host(rest) && !is_surely_host(word)) return false;
  parts.host = word;
  text = rest;
  return true;
}

// The host and the tag, either of which may be missing.
bool take_sender(std::string_view& text, Parts& parts) {
  std::string_view rest = text;
  // In "- app: text", the dash stands for no host.
  if (skip(rest, "- ") && take_tag(rest, parts)) {
    text = rest;
    return true;
  }
  const bool has_host = parts.host.empty() && take_host(text, parts);
  return take_tag(text, parts) || has_host;
}

bool starts_with_sender(std::string_view text) {
  Parts unused;
  return take_sender(text, unused) || starts_with_mnemonic(text);
}

// Takes the time, and the spaces or colon after it.
bool take_header_time(std::string_view& text, const TimeDefaults& defaults, Arena& arena, Parts& parts) {
  std::string_view rest = text;
  // Cisco marks the time of a clock that is not synchronised.
  if (!skip(rest, "*")) skip(rest, ".");
  parts.time = take_time(rest, defaults, arena, starts_with_sender);
  if (parts.time.empty()) return false;
  skip_spaces(rest);
  if (!rest.starts_with("::")) skip(rest, ":");
  skip_spaces(rest);
  text = rest;
  return true;
}

// "Mar  4 11:05:17 host app[42]: text"
std::optional<Parts> read_time_first(std::string_view text, const TimeDefaults& defaults, Arena& arena) {
  Parts parts;
  // Some senders write RFC 5424's version before a header of another form.
  skip(text, "1 ");
  if (!take_header_time(text, defaults, arena, parts)) return std::nullopt;
  take_sender(text, parts);
  parts.text = text;
  return parts;
}

// IOS: "41: host: 000052: *Mar  4 11:05:17.306 UTC: %SYS-5-RELOAD: text", with any of those left out.
// IOS XR has "host RP/0/RP0/CPU0:" before the time, NX-OS a lone colon, and ASA may have only its name.
std::optional<Parts> read_cisco(std::string_view text, const TimeDefaults& defaults, Arena& arena) {
  constexpr int kMaxPrefixes = 4;
  Parts parts;
  const bool has_lone_colon = skip(text, ":");
  for (int count = 0; count <= kMaxPrefixes; ++count) {
    skip_spaces(text);
    if (take_header_time(text, defaults, arena, parts)) {
      const bool is_marked = has_lone_colon || !parts.sequence.empty();
      take_sender(text, parts);
      if (!is_marked && !starts_with_mnemonic(text)) break;
      parts.text = text;
      return parts;
    }
    // An uptime, such as "00:20:10" or "3w1d", is not a time and stays in the text.
    std::string_view rest = text;
    const std::string_view word = take_word(rest);
    const bool is_uptime = !parts.sequence.empty() && word.size() > 4 && is_digit(word[0]) &&
                           word.find_first_not_of("0123456789:ywdh") == kNotFound &&
                           word.find_first_of(":ywdh") < word.size() - 1 && starts_with_mnemonic(rest);
    if (is_uptime || starts_with_mnemonic(text)) {
      parts.id = mnemonic_of(is_uptime ? rest : text);
      parts.text = text;
      return parts;
    }

    const std::string_view prefix = take_until(text, ": ");
    skip_spaces(text);
    const bool has_colon = skip(text, ":");
    if (!can_be_host(prefix)) break;
    if (std::ranges::all_of(prefix, is_digit)) {
      if (!has_colon) break;
      if (parts.sequence.empty()) parts.sequence = prefix;
    } else if (prefix.find("/CPU") == kNotFound) {
      // "Saw %SYS-5-RELOAD" is a sentence.
      const bool is_name = has_colon || !parts.sequence.empty() || is_surely_host(prefix);
      if (!parts.host.empty() || !is_name) break;
      parts.host = prefix;
    }
  }
  return std::nullopt;
}

// "1 1709550317.123456789 host text"
std::optional<Parts> read_meraki(std::string_view text, Arena& arena) {
  Parts parts;
  skip(text, "1 ");
  const std::string_view seconds = take_while(text, is_digit);
  if (!skip(text, ".")) return std::nullopt;
  const std::string_view fraction = take_word(text);
  parts.host = take_word(text);
  if (fraction.empty() || text.empty() || !can_be_host(parts.host)) return std::nullopt;
  parts.time = time_of_epoch(seconds, fraction, arena);
  parts.text = text;
  return parts.time.empty() ? std::nullopt : std::optional(parts);
}

// Takes a value and the spaces or comma after it. Escapes stay as they are.
std::string_view take_value(std::string_view& text) {
  std::string_view value;
  if (skip(text, "\"")) {
    size_t end = 0;
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    value = text.substr(0, end);
    text.remove_prefix(std::min(end + 1, text.size()));
  } else {
    value = take_until(text, " ,");
  }
  take_while(text, [](char c) { return c == ' ' || c == ','; });
  return value;
}

// date=2024-03-04 time=11:05:17 devname="fw" eventtime=1709550317123456789 tz="+0100" ...
// It has no header, so all the pairs stay in the text.
std::optional<Parts> read_fortigate(std::string_view text, const TimeDefaults& defaults, Arena& arena) {
  if (!text.starts_with("date=") && !text.starts_with("logver=")) return std::nullopt;
  Parts parts;
  parts.text = text;
  std::string_view date;
  std::string_view time;
  std::string_view offset;
  std::string_view epoch;
  const auto wanted = std::to_array<std::pair<std::string_view, std::string_view*>>(
      {{"date", &date}, {"time", &time}, {"tz", &offset}, {"eventtime", &epoch}, {"devname", &parts.host}});
  while (!text.empty()) {
    const std::string_view key = take_until(text, "= ");
    if (!skip(text, "=")) break;
    const std::string_view value = take_value(text);
    for (const auto& [name, part] : wanted) {
      if (key == name && part->empty()) *part = value;
    }
  }
  // It counts seconds or, in later releases, nanoseconds, and needs no zone.
  if (epoch.size() >= 10) parts.time = time_of_epoch(epoch.substr(0, 10), epoch.substr(10), arena);
  if (parts.time.empty()) {
    const std::string_view sign = offset.substr(offset.starts_with("UTC") ? 3 : 0, 1);
    if (sign == "+" || sign == "-") time = arena.copy(std::string(time).append(offset));
    std::string_view written = arena.copy(std::string(date).append(" ").append(time));
    parts.time = take_time(written, defaults, arena);
  }
  return parts;
}

// Without a time, a word and a colon are only text, but "app[42]: " is a tag.
Parts read_without_time(std::string_view text) {
  Parts parts;
  std::string_view rest = text;
  if (!take_tag(rest, parts) || parts.pid.empty() || !is_digit(parts.pid[0]) ||
      text.substr(0, text.size() - rest.size()).find(':') == kNotFound) {
    parts = {};
    rest = text;
  }
  parts.text = rest;
  return parts;
}

}  // namespace

Parts read_header(std::string_view text, const TimeDefaults& defaults, Arena& arena) {
  std::optional<Parts> parts = read_time_first(text, defaults, arena);
  if (!parts) parts = read_fortigate(text, defaults, arena);
  if (!parts) parts = read_meraki(text, arena);
  if (!parts) parts = read_cisco(text, defaults, arena);
  if (!parts) return read_without_time(text);
  skip(parts->text, kBom);
  if (parts->id.empty()) parts->id = mnemonic_of(parts->text);
  return *parts;
}

}  // namespace rollway::sources::syslog
