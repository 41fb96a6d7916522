#include "shared/base/units.h"

#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway {
namespace {

struct Unit {
  std::string_view name;
  int64_t factor;
};

struct Scale {
  std::string_view noun;
  std::span<const Unit> units;  // ascending; these are also the ones written
  std::span<const Unit> other_spellings;
  std::array<std::string_view, 2> likely;
};

constexpr auto kSizeUnits =
    std::to_array<Unit>({{"B", 1}, {"KiB", kKiB}, {"MiB", kMiB}, {"GiB", kGiB}, {"TiB", 1024 * kGiB}});
constexpr auto kDecimalSizeUnits =
    std::to_array<Unit>({{"KB", 1000}, {"MB", 1000'000}, {"GB", 1000'000'000}, {"TB", 1000'000'000'000}});
constexpr auto kTimeUnits =
    std::to_array<Unit>({{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3600'000}, {"d", 86'400'000}});
constexpr auto kLongTimeUnits = std::to_array<Unit>({{"sec", 1000}, {"min", 60'000}});

constexpr Scale kSize{"size", kSizeUnits, kDecimalSizeUnits, {"MiB", "B"}};
constexpr Scale kDuration{"duration", kTimeUnits, kLongTimeUnits, {"s", "ms"}};

// Far beyond any real size or time, and small enough to be added to a clock's nanoseconds.
constexpr double kMaxMillis = 4e12;
constexpr double kMaxBytes = 1e18;

int64_t parse(std::string_view written, const Scale& scale, double largest) {
  const std::string_view text = trim(written);
  double amount = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed);
  if (failure != std::errc() || !std::isfinite(amount) || amount < 0) {
    throw Error("{} is not a {}; write a number and a unit, such as \"4{}\"", quote(written), scale.noun,
                scale.likely[0]);
  }
  const std::string_view number(text.begin(), end);
  const std::string unit = lower(trim(text.substr(number.size())));
  if (unit.empty()) {
    throw Error("the {0} {1} has no unit; write it as \"{1}{2}\" or \"{1}{3}\"", scale.noun, number,
                scale.likely[0], scale.likely[1]);
  }
  std::vector<std::string> names;
  for (const auto units : {scale.units, scale.other_spellings}) {
    for (const Unit& known : units) {
      names.emplace_back(known.name);
      if (lower(known.name) != unit) continue;
      const double value = amount * static_cast<double>(known.factor);
      if (value > largest) throw Error("the {} {} is too large", scale.noun, quote(written));
      return std::llround(value);
    }
  }
  throw Error("{} has an unknown unit; use one of {}", quote(written), join(names, ", "));
}

std::string format(int64_t value, const Scale& scale) {
  Unit best = scale.units.front();
  for (const Unit& unit : scale.units) {
    if (value >= unit.factor) best = unit;
  }
  const double tenths = std::round(10 * static_cast<double>(value) / static_cast<double>(best.factor));
  return fmt::format("{}{}", tenths / 10, best.name);
}

}  // namespace

int64_t parse_size(std::string_view text) { return parse(text, kSize, kMaxBytes); }
Millis parse_duration(std::string_view text) { return Millis(parse(text, kDuration, kMaxMillis)); }
std::string format_size(int64_t bytes) { return format(bytes, kSize); }
std::string format_duration(Millis duration) { return format(duration.count(), kDuration); }

}  // namespace rollway
