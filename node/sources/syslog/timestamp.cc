#include "node/sources/syslog/timestamp.h"

#include <array>
#include <charconv>
#include <cstdlib>
#include <optional>

#include "node/sources/syslog/scan.h"
#include "shared/text/civil_time.h"

namespace rollway::sources::syslog {
namespace {

using text::CivilTime;
using text::take_digits;

constexpr int64_t kWeek = int64_t{7} * 86'400'000;
constexpr int kNoYear = -1;

struct ZoneName {
  std::string_view name;
  std::optional<int> minutes;  // east of UTC; none if the name stands for several zones
};

constexpr auto kZoneNames = std::to_array<ZoneName>({
    {"WET", 0},    {"WEST", 60},  {"CET", 60},   {"CEST", 120}, {"MET", 60},    {"MEST", 120},  {"MEZ", 60},
    {"MESZ", 120}, {"EET", 120},  {"EEST", 180}, {"MSK", 180},  {"SAST", 120},  {"HKT", 480},   {"SGT", 480},
    {"AWST", 480}, {"JST", 540},  {"KST", 540},  {"ACST", 570}, {"ACDT", 630},  {"AEST", 600},  {"AEDT", 660},
    {"NZST", 720}, {"NZDT", 780}, {"BRT", -180}, {"EST", -300}, {"EDT", -240},  {"CDT", -300},  {"MST", -420},
    {"MDT", -360}, {"PST", -480}, {"PDT", -420}, {"HST", -600}, {"AKST", -540}, {"AKDT", -480}, {"CST", {}},
    {"IST", {}},   {"BST", {}},   {"AST", {}},   {"DST", {}},
});

// Takes one of a run of three-letter names, in any case, and returns its number from 1, or 0.
int take_name(std::string_view& text, std::string_view names) {
  if (text.size() < 3) return 0;
  const auto is_same = [](char given, char known) { return (given | 0x20) == known; };
  for (size_t at = 0; at < names.size(); at += 3) {
    if (!std::ranges::equal(text.substr(0, 3), names.substr(at, 3), is_same)) continue;
    text.remove_prefix(3);
    return static_cast<int>(at / 3) + 1;
  }
  return 0;
}

// Takes four digits and a space.
bool take_year(std::string_view& text, int& year) {
  std::string_view rest = text;
  int number = 0;
  if (!take_digits(rest, 4, 4, number) || !skip_spaces(rest)) return false;
  year = number;
  text = rest;
  return true;
}

// "2024-03-04T", "2024-3-4 " or "2024/03/04 "
bool take_numeric_date(std::string_view& text, CivilTime& time) {
  const std::string_view dash = text.substr(4, 1);
  return take_digits(text, 4, 4, time.year) && skip(text, dash) && take_digits(text, 1, 2, time.month) &&
         skip(text, dash) && take_digits(text, 1, 2, time.day) &&
         (skip(text, "T") || skip(text, "t") || skip_spaces(text));
}

// "Mar  4 ", perhaps after a weekday, and perhaps with a year before or after it.
bool take_named_date(std::string_view& text, CivilTime& time) {
  time.year = kNoYear;
  if (take_name(text, "montuewedthufrisatsun") != 0 && !skip_spaces(text)) return false;
  const bool has_year = take_year(text, time.year);
  time.month = take_name(text, "janfebmaraprmayjunjulaugsepoctnovdec");
  if (time.month == 0 || !skip_spaces(text) || !take_digits(text, 1, 2, time.day)) return false;
  skip(text, ",");
  if (!skip_spaces(text)) return false;
  if (!has_year) take_year(text, time.year);
  return true;
}

bool take_time_of_day(std::string_view& text, CivilTime& time, std::string_view& fraction) {
  if (!take_digits(text, 1, 2, time.hour) || !skip(text, ":") || !take_digits(text, 2, 2, time.minute) ||
      !skip(text, ":") || !take_digits(text, 2, 2, time.second)) {
    return false;
  }
  if (text.size() > 1 && is_one_of(text[0], ".,") && is_digit(text[1])) {
    text.remove_prefix(1);
    fraction = take_while(text, is_digit);
  }
  return true;
}

bool is_at_boundary(std::string_view text) { return text.empty() || text[0] == ' ' || text[0] == ':'; }

// "Z", "+01:00", " +0100", " UTC" or " CET"
void take_zone(std::string_view& text, std::optional<int>& offset) {
  std::string_view rest = text;
  const bool is_apart = skip(rest, " ");
  const std::string_view start = rest;
  if (std::optional<int> seconds; text::take_offset(rest, seconds) && is_at_boundary(rest)) {
    // After a space, "Z" may be a host and "-10" a temperature.
    const bool is_short = start.size() - rest.size() < (is_letter(start[0]) ? 3 : 5);
    if (is_apart && is_short) return;
    offset = seconds;
    text = rest;
    // Huawei marks summer time, which the offset includes.
    if (text.starts_with(" DST ")) text.remove_prefix(4);
    return;
  }
  rest = start;
  const std::string_view name = take_while(rest, is_capital);
  if (name.size() < 3 || !is_apart || !is_at_boundary(rest)) return;
  const auto known = std::ranges::find(kZoneNames, name, &ZoneName::name);
  // On a Cisco device, the owner makes up the zone's name.
  const bool is_made_up = name.size() <= 5 && name.ends_with('T') && rest.starts_with(": %");
  if (known == kZoneNames.end() && !is_made_up) return;
  if (known != kZoneNames.end() && known->minutes) offset = *known->minutes * 60;
  text = rest;
}

void take_late_year(std::string_view& text, int this_year, bool (*starts_header)(std::string_view),
                    CivilTime& time) {
  std::string_view rest = text;
  int year = 0;
  if (!skip(rest, " ") || !take_digits(rest, 4, 4, year) || rest.empty() || !is_at_boundary(rest)) return;
  if (year < 1970 || year > this_year + 20) return;
  std::optional<int> offset = time.offset;
  if (!offset) take_zone(rest, offset);
  const bool is_sure = std::abs(year - this_year) <= 1 || offset || rest.starts_with(':') ||
                       (starts_header != nullptr && !rest.empty() && starts_header(rest.substr(1)));
  if (!is_sure) return;
  time.year = year;
  time.offset = offset;
  text = rest;
}

std::optional<int64_t> instant_of(const CivilTime& time, const text::Zone& zone) {
  if (!time.is_valid()) return std::nullopt;
  const int64_t millis = time.epoch_millis();
  return time.offset ? millis : millis - int64_t{1000} * zone.offset_of_clock(millis);
}

// For a time without a year: uses the latest year that does not put it more than a week ahead.
std::optional<int64_t> latest_instant_of(CivilTime time, int this_year, const TimeDefaults& defaults) {
  for (time.year = this_year + 1; time.year >= this_year - 1; --time.year) {
    // No zone is a week from UTC, so a year that is far ahead needs no look-up.
    if (!time.is_valid() || time.epoch_millis() > defaults.received + 2 * kWeek) continue;
    const std::optional<int64_t> instant = instant_of(time, defaults.zone);
    if (instant <= defaults.received + kWeek) return instant;
  }
  return std::nullopt;
}

// `whole_seconds` is in milliseconds. The fraction gets three to nine digits.
std::string_view write_time(int64_t whole_seconds, std::string_view fraction, Arena& arena) {
  constexpr size_t kFractionAt = 20;
  fraction = fraction.substr(0, 9);
  const size_t size = kFractionAt + std::max<size_t>(fraction.size(), 3) + 1;
  char* start = arena.allocate(size);
  text::write_iso_time(whole_seconds, start);
  std::ranges::copy(fraction, start + kFractionAt);
  start[size - 1] = 'Z';
  return {start, size};
}

// `time` has been parsed, so only the widths and separators of its parts need checking.
bool is_rfc3339(std::string_view time) {
  return time.size() >= 20 && time[4] == '-' && time[10] == 'T' && time[13] == ':' && time[19] != ',' &&
         time.find(' ') == std::string_view::npos &&
         (time.ends_with('Z') || (time[time.size() - 3] == ':' && is_one_of(time[time.size() - 6], "+-") &&
                                  is_digit(time[time.size() - 7])));
}

}  // namespace

std::string_view take_time(std::string_view& text, const TimeDefaults& defaults, Arena& arena,
                           bool (*starts_header)(std::string_view)) {
  std::string_view rest = text;
  CivilTime time;
  std::string_view fraction;
  const bool is_numeric = rest.size() > 4 && is_one_of(rest[4], "-/");
  if (!(is_numeric ? take_numeric_date(rest, time) : take_named_date(rest, time))) return {};
  if (!take_time_of_day(rest, time, fraction)) return {};
  take_zone(rest, time.offset);
  if (!is_at_boundary(rest)) return {};

  std::optional<int64_t> instant;
  if (time.year == kNoYear) {
    const int this_year = CivilTime::in_utc(defaults.received).year;
    take_late_year(rest, this_year, starts_header, time);
    if (time.year == kNoYear) instant = latest_instant_of(time, this_year, defaults);
  }
  if (time.year != kNoYear) instant = instant_of(time, defaults.zone);
  if (!instant) return {};
  const std::string_view written = text.substr(0, text.size() - rest.size());
  text = rest;
  return is_rfc3339(written) ? written : write_time(*instant, fraction, arena);
}

std::string_view time_of_epoch(std::string_view seconds, std::string_view fraction, Arena& arena) {
  uint64_t count = 0;
  const bool is_number = std::from_chars(seconds.begin(), seconds.end(), count).ptr == seconds.end();
  if (!is_number || seconds.size() != 10 || !std::ranges::all_of(fraction, is_digit)) return {};
  return write_time(static_cast<int64_t>(count) * 1000, fraction, arena);
}

}  // namespace rollway::sources::syslog
