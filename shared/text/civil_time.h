#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace rollway::text {

// A point in time. One count of nanoseconds would not span the years 0 to 9999.
struct EpochTime {
  // Since 1970, rounded down.
  int64_t millis = 0;
  // The rest, from 0 to 999,999.
  int nanos = 0;

  bool operator==(const EpochTime&) const = default;
};

// A time as a calendar and a clock show it.
struct CivilTime {
  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int millisecond = 0;
  // Seconds east of UTC, if the text gave an offset.
  std::optional<int> offset;
  // Nanoseconds past `millisecond`, from 0 to 999,999.
  int nanos = 0;

  static CivilTime in_utc(int64_t epoch_millis);

  // Whether there is such a day and time in the years 0 to 9999.
  bool is_valid() const;
  // Milliseconds since 1970, assuming UTC if there is no offset.
  int64_t epoch_millis() const;
};

// The first and last milliseconds of the years 0 to 9999.
constexpr int64_t kEarliestTime = -62'167'219'200'000;
constexpr int64_t kLatestTime = 253'402'300'799'999;

// Each of these takes what it reads from the front of `text`.
bool take_digits(std::string_view& text, size_t fewest, size_t most, int& number);
// Digits after a decimal point, into `millisecond` and `nanos`. Only the first nine count.
bool take_fraction(std::string_view& text, CivilTime& time);
// "Z", "UTC", "GMT", "+01", "+0100", "-01:00" or "GMT+01:00".
bool take_offset(std::string_view& text, std::optional<int>& seconds);

// RFC 3339 as logs write it: also with a space for the T, a comma for the point, or no seconds or offset.
std::optional<CivilTime> parse_iso_time(std::string_view text);

// Writes the last `width` decimal digits of a number that is not negative, and returns the end.
char* write_digits(int number, size_t width, char* out);

// Writes "2024-05-06T07:08:09.123Z", which is 24 bytes, and returns the end.
char* write_iso_time(int64_t epoch_millis, char* out);

}  // namespace rollway::text
