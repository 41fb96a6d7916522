// Timestamps, from the year 1 to 9999, and durations, which are 64 bits of nanoseconds.

#include <algorithm>
#include <cmath>

#include "shared/base/digits.h"
#include "shared/expression/function.h"
#include "shared/text/time_format.h"

namespace rollway::expression {
namespace {

using namespace types;
using text::CivilTime;

// A count of nanoseconds that holds any timestamp, and any sum of one and a duration.
using Nanos = __int128;

constexpr int64_t kMilli = 1'000'000;
constexpr int64_t kSecond = 1000 * kMilli;
constexpr int64_t kMinute = 60 * kSecond;
constexpr int64_t kHour = 60 * kMinute;
constexpr int64_t kMillisPerDay = 86'400'000;

Datum out_of_range() { return Datum::failure("the time or the duration is out of range"); }

Nanos nanos_of(Datum value) {
  return value.is(kDuration) ? value.integer() : Nanos{value.integer()} * kSecond + value.nanos();
}

Datum timestamp_of(Nanos nanos) {
  constexpr int64_t kFirstSecond = -62'135'596'800;
  const Nanos since_first = nanos - Nanos{kFirstSecond} * kSecond;
  if (since_first < 0 || nanos >= Nanos{text::kLatestTime + 1} * kMilli) return out_of_range();
  return Datum::of_timestamp(static_cast<int64_t>(since_first / kSecond) + kFirstSecond,
                             since_first % kSecond);
}

Datum duration_of(Nanos nanos) {
  return nanos < INT64_MIN || nanos > INT64_MAX ? out_of_range()
                                                : Datum::of_duration(static_cast<int64_t>(nanos));
}

Datum to_timestamp(const Call& call) {
  if (call[0].is(kTimestamp)) return call[0];
  if (call[0].is(kInt)) return timestamp_of(Nanos{call[0].integer()} * kSecond);
  if (call[0].is(kDouble)) {
    // A double holds a present-day time to about a microsecond.
    const double micros = std::round(call[0].real() * 1e6);
    return std::abs(micros) < 1e18 ? timestamp_of(Nanos{static_cast<int64_t>(micros)} * 1000)
                                   : out_of_range();
  }
  call.evaluation.charge_bytes(call[0].size());
  const std::optional<CivilTime> time = text::parse_iso_time(call.text(0));
  if (!time) return Datum::failure("the text is not a time such as '2024-05-06T07:08:09Z'");
  return timestamp_of(Nanos{time->epoch_millis()} * kMilli + time->nanos);
}

// Takes a number and its unit, such as "1.5h", from the front of `text`.
std::optional<Nanos> take_duration_part(std::string_view& text) {
  static constexpr auto kUnits = std::to_array<std::pair<const char*, int64_t>>({{"ns", 1},
                                                                                 {"us", 1000},
                                                                                 {"\u00B5s", 1000},
                                                                                 {"\u03BCs", 1000},
                                                                                 {"ms", kMilli},
                                                                                 {"s", kSecond},
                                                                                 {"m", kMinute},
                                                                                 {"h", kHour}});
  Nanos whole = 0;
  int64_t fraction = 0;
  int64_t scale = 1;
  if (!starts_with_digit(text.substr(text.starts_with('.') ? 1 : 0))) return std::nullopt;
  for (; starts_with_digit(text); text.remove_prefix(1))
    whole = std::min(10 * whole + (text[0] - '0'), Nanos{1} << 64);
  if (text.starts_with('.')) text.remove_prefix(1);
  for (; starts_with_digit(text); text.remove_prefix(1)) {
    if (scale > kSecond * kMilli) continue;
    fraction = 10 * fraction + (text[0] - '0');
    scale *= 10;
  }
  for (const auto& [name, unit] : kUnits) {
    if (!text.starts_with(name)) continue;
    text.remove_prefix(std::string_view(name).size());
    return whole * unit + Nanos{fraction} * unit / scale;
  }
  return std::nullopt;
}

Datum to_duration(const Call& call) {
  if (call[0].is(kDuration)) return call[0];
  std::string_view text = call.text(0);
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return Datum::of_duration(0);
  Nanos total = 0;
  do {
    const std::optional<Nanos> part = take_duration_part(text);
    if (!part) return Datum::failure("the text is not a duration such as '1h30m' or '250ms'");
    total = std::min(total + *part, Nanos{1} << 64);
  } while (!text.empty());
  return duration_of(is_negative ? -total : total);
}

template <Datum (*kMake)(Nanos), int kSign>
Datum add(const Call& call) {
  return kMake(nanos_of(call[0]) + kSign * nanos_of(call[1]));
}

// CEL also writes an offset without its plus.
text::Zone zone_in(std::span<const Datum> arguments, size_t index) {
  if (index >= arguments.size()) return {};
  const std::string_view name = arguments[index].text();
  return text::Zone(starts_with_digit(name) ? "+" + std::string(name) : std::string(name));
}

struct Layout {
  text::TimeFormat format;
  text::Zone zone;
};

constexpr Preparation kZone{[](std::span<const Datum> arguments) -> std::shared_ptr<const void> {
                              return std::make_shared<text::Zone>(zone_in(arguments, 1));
                            },
                            0b10};
constexpr Preparation kLayout{
    [](std::span<const Datum> arguments) -> std::shared_ptr<const void> {
      return std::make_shared<Layout>(Layout{text::TimeFormat(arguments[1].text()), zone_in(arguments, 2)});
    },
    0b110};

enum class Part {
  kYear,
  kMonth,
  kDate,
  kDayOfMonth,
  kDayOfYear,
  kDayOfWeek,
  kHours,
  kMinutes,
  kSeconds,
  kMillis
};

int64_t part_of(const Call& call, Part part) {
  const int64_t utc = call[0].integer() * 1000;
  const int64_t clock = utc + int64_t{1000} * call.prepared_as<text::Zone>().offset_at(utc);
  const CivilTime time = CivilTime::in_utc(clock);
  const int64_t day = clock / kMillisPerDay - (clock % kMillisPerDay < 0 ? 1 : 0);
  const int64_t day_of_year =
      part == Part::kDayOfYear ? day - CivilTime{.year = time.year}.epoch_millis() / kMillisPerDay : 0;
  // The first of January 1970 was a Thursday.
  const int64_t weekday = (day % 7 + 11) % 7;
  const std::array<int64_t, 10> parts{
      time.year, time.month - 1, time.day,    time.day - 1, day_of_year,
      weekday,   time.hour,      time.minute, time.second,  call[0].nanos() / kMilli};
  return parts.at(static_cast<size_t>(part));
}

template <Part kPart>
constexpr Function getter(const char* name) {
  return {name,
          kLightMethod,
          {kTimestamp, kString | kOptional},
          kInt,
          [](const Call& call) { return Datum::of_int(part_of(call, kPart)); },
          &kZone};
}

template <int64_t kUnit>
Datum count_units(const Call& call) {
  return Datum::of_int(call[0].integer() / kUnit);
}

Datum format(const Call& call) {
  const auto& layout = call.prepared_as<Layout>();
  const text::EpochTime time{call[0].integer() * 1000 + call[0].nanos() / kMilli,
                             static_cast<int>(call[0].nanos() % kMilli)};
  const std::string_view text = layout.format.write(time, layout.zone, call.evaluation.arena()).text();
  return call.evaluation.charge_bytes(text.size()) ? Datum::of_string(text) : Evaluation::too_costly();
}

constexpr auto kFunctions = std::to_array<Function>({
    {"timestamp", kLightGlobal, {kString | kInt | kDouble | kTimestamp}, kTimestamp, to_timestamp},
    {"duration", kGlobal, {kString | kDuration}, kDuration, to_duration},
    {"now",
     kLightGlobal | Function::kUsesEvent,
     {},
     kTimestamp,
     [](const Call& call) { return timestamp_of(Nanos{call.evaluation.received()} * kMilli); }},
    {"+", kLightGlobal, {kTimestamp, kDuration}, kTimestamp, add<timestamp_of, 1>},
    {"+", kLightGlobal, {kDuration, kTimestamp}, kTimestamp, add<timestamp_of, 1>},
    {"+", kLightGlobal, {kDuration, kDuration}, kDuration, add<duration_of, 1>},
    {"-", kLightGlobal, {kTimestamp, kDuration}, kTimestamp, add<timestamp_of, -1>},
    {"-", kLightGlobal, {kTimestamp, kTimestamp}, kDuration, add<duration_of, -1>},
    {"-", kLightGlobal, {kDuration, kDuration}, kDuration, add<duration_of, -1>},
    getter<Part::kYear>("getFullYear"),
    getter<Part::kMonth>("getMonth"),
    getter<Part::kDate>("getDate"),
    getter<Part::kDayOfMonth>("getDayOfMonth"),
    getter<Part::kDayOfYear>("getDayOfYear"),
    getter<Part::kDayOfWeek>("getDayOfWeek"),
    getter<Part::kHours>("getHours"),
    getter<Part::kMinutes>("getMinutes"),
    getter<Part::kSeconds>("getSeconds"),
    getter<Part::kMillis>("getMilliseconds"),
    {"getHours", kLightMethod, {kDuration}, kInt, count_units<kHour>},
    {"getMinutes", kLightMethod, {kDuration}, kInt, count_units<kMinute>},
    {"getSeconds", kLightMethod, {kDuration}, kInt, count_units<kSecond>},
    {"getMilliseconds", kLightMethod, {kDuration}, kInt, count_units<kMilli>},
    {"format", kMethod, {kTimestamp, kString, kString | kOptional}, kString, format, &kLayout},
});

}  // namespace

std::span<const Function> time_functions() { return kFunctions; }

}  // namespace rollway::expression
