#pragma once

#include <cstdint>
#include <string_view>

#include "shared/event/arena.h"
#include "shared/text/zone.h"

namespace rollway::sources::syslog {

// Supplies the zone and the year for a time that has none.
struct TimeDefaults {
  const text::Zone& zone;
  int64_t received;  // milliseconds since 1970
};

// Takes a date and a time of day, in any form that docs/protocols.md lists, if a space, a colon or the end
// follows. Returns it in RFC 3339 with all its digits, as a view of `text` or of the arena. Otherwise it
// returns "" and takes nothing.
//
// `starts_header` says whether some text is a host or a tag. That distinguishes a year after the time from a
// number that begins the message.
std::string_view take_time(std::string_view& text, const TimeDefaults& defaults, Arena& arena,
                           bool (*starts_header)(std::string_view) = nullptr);

// RFC 3339 for ten digits of seconds since 1970 and the digits of a fraction, or "" if they are not that.
std::string_view time_of_epoch(std::string_view seconds, std::string_view fraction, Arena& arena);

}  // namespace rollway::sources::syslog
