#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "shared/event/batch.h"

namespace rollway {

// What RFC 3164 leaves out of a time: the year and the zone.
struct LocalClock {
  static LocalClock read();

  int64_t epoch_millis = 0;
  int offset = 0;  // seconds east of UTC
};

// The event of an RFC 5424 or RFC 3164 message, or nullopt for a blank one. It views `text`. Nothing is
// refused: what cannot be read as a header stays in the body. docs/protocols.md lists the fields.
std::optional<Event> read_syslog_message(std::string_view text, bool keep_header, LocalClock clock,
                                         Arena& arena);

}  // namespace rollway
