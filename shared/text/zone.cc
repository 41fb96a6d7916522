#include "shared/text/zone.h"

#include <date/tz.h>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/text/civil_time.h"

namespace rollway {
namespace {

std::chrono::seconds seconds_of(int64_t millis) {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::milliseconds(millis));
}

}  // namespace

Zone::Zone(std::string_view name) {
  std::string_view rest = name;
  if (std::optional<int> offset; take_offset(rest, offset) && rest.empty()) {
    fixed_offset_ = *offset;
    return;
  }
  try {
    rules_ = name == "local" ? date::current_zone() : date::locate_zone(std::string(name));
    // Reads the zone's file now, and not at the first event.
    offset_at(0);
  } catch (const std::exception&) {
    throw Error(
        R"(there is no time zone {} in this machine's tzdata; write one as "Europe/Paris", "+08:00", )"
        R"("UTC" or "local")",
        quote(name));
  }
}

int Zone::offset_at(int64_t epoch_millis) const {
  if (rules_ == nullptr) return fixed_offset_;
  return rules_->get_info(date::sys_seconds(seconds_of(epoch_millis))).offset.count();
}

int Zone::offset_of_clock(int64_t clock_millis) const {
  if (rules_ == nullptr) return fixed_offset_;
  return rules_->get_info(date::local_seconds(seconds_of(clock_millis))).first.offset.count();
}

}  // namespace rollway
