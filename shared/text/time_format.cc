#include "shared/text/time_format.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <map>
#include <span>
#include <utility>

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway {
namespace {

using Names = std::span<const std::string_view>;
constexpr std::array<std::string_view, 12> kMonths = {"January",   "February", "March",    "April",
                                                      "May",       "June",     "July",     "August",
                                                      "September", "October",  "November", "December"};
// From the day of 1 January 1970.
constexpr std::array<std::string_view, 7> kWeekdays = {"Thursday", "Friday",  "Saturday", "Sunday",
                                                       "Monday",   "Tuesday", "Wednesday"};
constexpr std::array<std::string_view, 2> kHalves = {"AM", "PM"};
constexpr int64_t kDay = 86'400'000;
constexpr size_t kWidestToken = 9;

bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }

std::string from_strftime(std::string_view format) {
  static const std::map<char, std::string_view> kPatterns = {
      {'Y', "yyyy"}, {'y', "yy"},       {'m', "MM"},        {'b', "MMM"},    {'B', "MMMM"}, {'d', "dd"},
      {'e', "d"},    {'a', "EEE"},      {'A', "EEEE"},      {'H', "HH"},     {'I', "hh"},   {'p', "a"},
      {'M', "mm"},   {'S', "ss"},       {'L', "SSS"},       {'f', "SSSSSS"}, {'z', "Z"},    {'Z', "z"},
      {'%', "%"},    {'T', "HH:mm:ss"}, {'F', "yyyy-MM-dd"}};
  std::string pattern;
  bool is_quoting = false;
  for (size_t i = 0; i < format.size(); ++i) {
    const bool is_literal = format[i] != '%';
    if (is_literal != is_quoting && format[i] != '\'') {
      pattern += '\'';
      is_quoting = is_literal;
    }
    if (is_literal) {
      pattern.append(format[i] == '\'' ? 2 : 1, format[i]);
    } else if (const auto found = kPatterns.find(++i < format.size() ? format[i] : ' ');
               found != kPatterns.end()) {
      pattern += found->second;
    } else {
      throw Error("in the time format {}, % must be followed by one of YymbBdeaAHIpMSLfzZTF%", quote(format));
    }
  }
  return is_quoting ? pattern + '\'' : pattern;
}

// A name in full or its first three letters, in any case.
bool take_name(std::string_view& text, Names names, int& index) {
  for (index = 0; index < std::ssize(names); ++index) {
    for (const std::string_view name : {names[index], names[index].substr(0, 3)}) {
      if (text.size() < name.size() || ::strncasecmp(text.data(), name.data(), name.size()) != 0) continue;
      text.remove_prefix(name.size());
      return true;
    }
  }
  return false;
}

bool take_literal(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  // Days and hours are often padded with spaces.
  text.remove_prefix(c == ' ' ? std::min(text.find_first_not_of(' '), text.size()) : 1);
  return true;
}

std::optional<int64_t> parse_unix(std::string_view text, int scale) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  std::string_view rest(end, text.end());
  int fraction = 0;
  if (take_literal(rest, '.') && !take_fraction(rest, fraction)) return std::nullopt;
  if (error != std::errc() || !rest.empty()) return std::nullopt;
  for (; scale < 0; scale += 3) number /= 1000;
  if (number < kEarliestTime || number > kLatestTime) return std::nullopt;
  return scale == 0 ? number : number * 1000 + (text[0] == '-' ? -fraction : fraction);
}

char* write_name(std::string_view name, size_t count, char* out) {
  return std::copy_n(name.begin(), count < 4 ? std::min<size_t>(3, name.size()) : name.size(), out);
}

char* write_offset(int seconds, bool with_colon, char* out) {
  *out++ = seconds < 0 ? '-' : '+';
  out = write_digits(std::abs(seconds) / 3600, 2, out);
  if (with_colon) *out++ = ':';
  return write_digits(std::abs(seconds) / 60 % 60, 2, out);
}

}  // namespace

TimeFormat::TimeFormat(std::string_view format) {
  static const std::map<std::string, int> kScales = {
      {"unix", 3}, {"unix_ms", 0}, {"unix_us", -3}, {"unix_ns", -6}};
  const std::string name = lower(format);
  if (const auto scale = kScales.find(name); scale != kScales.end()) {
    unix_scale_ = scale->second;
  } else if (name == "iso8601" || name == "rfc3339") {
    is_iso_ = true;
    compile("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", format);
  } else {
    compile(format.find('%') != std::string_view::npos ? from_strftime(format) : std::string(format), format);
  }
}

void TimeFormat::compile(std::string_view pattern, std::string_view format) {
  bool is_quoting = false;
  bool has_letter = false;
  for (size_t i = 0, count = 1; i < pattern.size(); i += count, count = 1) {
    const char c = pattern[i];
    if (pattern.substr(i).starts_with("''")) {
      tokens_.push_back({c, 0});
      count = 2;
    } else if (c == '\'') {
      is_quoting = !is_quoting;
    } else if (is_quoting || !is_letter(c)) {
      tokens_.push_back({c, 0});
    } else {
      count = std::min(pattern.find_first_not_of(c, i), pattern.size()) - i;
      if (std::string_view("yYuMdEHhamsSZXxz").find(c) == std::string_view::npos || count > kWidestToken) {
        throw Error(
            "the time format {} has the unknown part {}; use iso8601, unix, unix_ms, or the letters "
            "y M d E H h a m s S Z X, with any others in single quotes",
            quote(format), quote(pattern.substr(i, count)));
      }
      tokens_.push_back({c == 'Y' || c == 'u' ? 'y' : c, count});
      has_letter = true;
      has_year_ = has_year_ || tokens_.back().letter == 'y';
      has_day_ = has_day_ || c == 'd' || c == 'M';
    }
  }
  if (is_quoting)
    throw Error("in the time format {}, a ' is not closed; write '' for the character", quote(format));
  if (!has_letter) {
    throw Error(R"(the time format {} has no part of a time; write one as "yyyy-MM-dd HH:mm:ss")",
                quote(format));
  }
}

std::optional<CivilTime> TimeFormat::parse_pattern(std::string_view text) const {
  CivilTime time;
  int half = -1;
  char last_literal = 0;
  const auto take = [&](Token token) {
    const bool follows_space = std::exchange(last_literal, token.count == 0 ? token.letter : '\0') == ' ';
    if (token.count == 0) return take_literal(text, token.letter) || (follows_space && token.letter == ' ');
    int weekday = 0;
    switch (token.letter) {
      case 'y':
        if (token.count != 2) return take_digits(text, 4, 4, time.year);
        if (!take_digits(text, 2, 2, time.year)) return false;
        time.year += time.year < 69 ? 2000 : 1900;
        return true;
      case 'M':
        if (token.count < 3) return take_digits(text, 1, 2, time.month);
        if (!take_name(text, kMonths, time.month)) return false;
        ++time.month;
        return true;
      case 'd':
        return take_digits(text, 1, 2, time.day);
      case 'E':
        return take_name(text, kWeekdays, weekday);
      case 'H':
      case 'h':
        return take_digits(text, 1, 2, time.hour);
      case 'a':
        return take_name(text, kHalves, half);
      case 'm':
        return take_digits(text, 1, 2, time.minute);
      case 's':
        return take_digits(text, 1, 2, time.second);
      case 'S':
        return take_fraction(text, time.millisecond);
      default:
        return take_offset(text, time.offset);
    }
  };
  if (!std::all_of(tokens_.begin(), tokens_.end(), take) || !text.empty()) return std::nullopt;
  if (half >= 0 && time.hour <= 12) time.hour = time.hour % 12 + 12 * half;
  return time;
}

std::optional<int64_t> TimeFormat::parse(std::string_view text, const Zone& zone, int64_t now) const {
  text = trim(text);
  std::optional<int64_t> millis;
  if (unix_scale_) {
    millis = parse_unix(text, *unix_scale_);
  } else if (std::optional<CivilTime> time = is_iso_ ? parse_iso_time(text) : parse_pattern(text)) {
    if (!has_year_) {
      const CivilTime today = CivilTime::in_utc(now + 1000LL * time->offset.value_or(zone.offset_at(now)));
      if (!has_day_) std::tie(time->month, time->day) = std::pair(today.month, today.day);
      // A sender's clock may be a little ahead, even across the new year.
      time->year = today.year + 1;
      while (time->year >= today.year && (!time->is_valid() || time->epoch_millis() > now + 7 * kDay))
        --time->year;
    }
    if (!time->is_valid()) return std::nullopt;
    if (!time->offset) time->offset = zone.offset_of_clock(time->epoch_millis());
    millis = time->epoch_millis();
  }
  return millis && *millis >= kEarliestTime && *millis <= kLatestTime ? millis : std::nullopt;
}

char* TimeFormat::write_token(Token token, const CivilTime& time, char* out) {
  const auto number = [&](int value) {
    return write_digits(value, std::max<size_t>(token.count, value < 10 ? 1 : 2), out);
  };
  const int64_t clock = time.epoch_millis() + *time.offset * 1000LL;
  switch (token.count == 0 ? '\0' : token.letter) {
    case '\0':
      *out = token.letter;
      return out + 1;
    case 'y':
      return write_digits(time.year, token.count == 2 ? 2 : 4, out);
    case 'M':
      return token.count < 3 ? number(time.month) : write_name(kMonths[time.month - 1], token.count, out);
    case 'd':
      return number(time.day);
    case 'E':
      return write_name(kWeekdays[(clock % (7 * kDay) + 7 * kDay) / kDay % 7], token.count, out);
    case 'H':
      return number(time.hour);
    case 'h':
      return number((time.hour + 11) % 12 + 1);
    case 'a':
      return write_name(kHalves[time.hour / 12], 1, out);
    case 'm':
      return number(time.minute);
    case 's':
      return number(time.second);
    case 'S':
      write_digits(time.millisecond * 1'000'000, kWidestToken, out);
      return out + token.count;
    default:
      if (token.letter == 'X' && time.offset == 0) return std::fill_n(out, 1, 'Z');
      return write_offset(*time.offset, token.count == (token.letter == 'Z' ? 2 : 3), out);
  }
}

Value TimeFormat::write(int64_t epoch_millis, const Zone& zone, Arena& arena) const {
  if (unix_scale_ == 3)
    return Value::of_integer(epoch_millis / 1000 - (epoch_millis % 1000 < 0 ? 1 : 0), arena);
  const size_t room = unix_scale_ ? 32 : tokens_.size() * kWidestToken;
  char* const start = arena.allocate(room);
  char* out = start;
  if (unix_scale_) {
    out = std::to_chars(out, out + room, epoch_millis).ptr;
    if (epoch_millis != 0) out = std::fill_n(out, -*unix_scale_, '0');
  } else if (const int offset = zone.offset_at(epoch_millis); is_iso_ && offset == 0) {
    out = write_iso_time(epoch_millis, out);
  } else {
    CivilTime time = CivilTime::in_utc(epoch_millis + offset * 1000LL);
    time.offset = offset;
    for (const Token token : tokens_) out = write_token(token, time, out);
  }
  arena.shrink(start + room, out);
  return unix_scale_ ? Value::of_number({start, out}) : Value::of_text({start, out});
}

}  // namespace rollway
