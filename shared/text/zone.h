#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace rollway::text {

// A time zone. It never changes, and any thread may use it.
class Zone {
 public:
  Zone() = default;
  // "UTC", an offset such as "+08:00", "local", or a name in the system's tzdata. Throws Error.
  explicit Zone(std::string_view name);

  // Seconds east of UTC at this instant.
  int offset_at(int64_t epoch_millis) const;
  // The same for what a clock there shows, given as if it were UTC. A time that a change of the clocks
  // repeats or skips takes the offset from before the change.
  int offset_of_clock(int64_t clock_millis) const;
  // The offset that an abbreviation such as "CET" stands for in this zone, within half a year of that clock
  // time. Nothing if the zone does not use it then.
  std::optional<int> offset_of_abbreviation(std::string_view abbreviation, int64_t clock_millis) const;

 private:
  struct Rules;
  std::shared_ptr<const Rules> rules_;
  int fixed_offset_ = 0;
};

}  // namespace rollway::text
