#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "shared/event/batch.h"
#include "shared/text/zone.h"

namespace rollway::sources::syslog {

struct ParseOptions {
  bool keep_header = false;
  text::Zone zone;  // of times that name none
};

// The event of a syslog message, or nullopt for a blank one. It views `text`. Nothing is rejected: text that
// may not be header stays in the body. `received`, in milliseconds since 1970, gives the year to a time
// that has none. docs/protocols.md lists the forms and the fields.
std::optional<Event> read_syslog_message(std::string_view text, const ParseOptions& options, int64_t received,
                                         Arena& arena);

}  // namespace rollway::sources::syslog
