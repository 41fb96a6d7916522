#include "shared/text/zone.h"

#include <absl/time/time.h>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/text/civil_time.h"

namespace rollway::text {

struct Zone::Rules {
  absl::TimeZone zone;
};

Zone::Zone(std::string_view name) {
  std::string_view rest = name;
  if (std::optional<int> offset; take_offset(rest, offset) && rest.empty()) {
    fixed_offset_ = *offset;
    return;
  }
  // Abseil would open any file whose path it is given.
  const bool is_path = name.starts_with('/') || name.find_first_of(".:") != std::string_view::npos;
  absl::TimeZone zone;
  if (name == "local") {
    zone = absl::LocalTimeZone();
  } else if (is_path || !absl::LoadTimeZone(std::string(name), &zone)) {
    throw Error(
        R"(there is no time zone {} in this machine's tzdata; write one as "Europe/Paris", "+08:00", )"
        R"("UTC" or "local")",
        quote(name));
  }
  rules_ = std::make_shared<Rules>(zone);
}

int Zone::offset_at(int64_t epoch_millis) const {
  return rules_ ? rules_->zone.At(absl::FromUnixMillis(epoch_millis)).offset : fixed_offset_;
}

int Zone::offset_of_clock(int64_t clock_millis) const {
  if (!rules_) return fixed_offset_;
  const int64_t seconds = absl::ToUnixSeconds(absl::FromUnixMillis(clock_millis));
  return seconds - absl::ToUnixSeconds(rules_->zone.At(absl::CivilSecond(1970) + seconds).pre);
}

std::optional<int> Zone::offset_of_abbreviation(std::string_view abbreviation, int64_t clock_millis) const {
  if (!rules_) return std::nullopt;
  const int64_t seconds = absl::ToUnixSeconds(absl::FromUnixMillis(clock_millis));
  const absl::TimeZone::TimeInfo shown = rules_->zone.At(absl::CivilSecond(1970) + seconds);
  // Some programs write the winter's abbreviation, with its offset, all year.
  for (const int days : {0, -61, 61, -122, 122, -183, 183}) {
    for (const absl::Time time : {shown.pre, shown.post}) {
      const absl::TimeZone::CivilInfo info = rules_->zone.At(time + absl::Hours(24 * days));
      if (abbreviation == info.zone_abbr) return info.offset;
    }
  }
  return std::nullopt;
}

}  // namespace rollway::text
