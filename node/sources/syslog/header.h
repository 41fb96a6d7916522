#pragma once

#include <string_view>

#include "node/sources/syslog/timestamp.h"
#include "shared/event/batch.h"

namespace rollway::sources::syslog {

// Each part is empty if the message lacks it.
struct Parts {
  std::string_view time;
  std::string_view host;
  std::string_view app;
  std::string_view pid;
  std::string_view id;
  std::string_view sequence;
  Value data;
  std::string_view text;
};

// Reads what follows the priority in RFC 3164 and in the devices' forms of it. The parts view `text` or the
// arena. The result's text is the end of `text`, from the first word that may not be header.
Parts read_header(std::string_view text, const TimeDefaults& defaults, Arena& arena);

}  // namespace rollway::sources::syslog
