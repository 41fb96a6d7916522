#pragma once

#include <optional>
#include <string>

#include "shared/event/batch.h"

namespace rollway {

// Why events become dead letters.
struct RejectionCause {
  std::string reason;  // a short code to count by, such as "too_large"
  std::string detail;
  // What the destination lacks, such as a topic. The sink replays the events once that exists.
  std::optional<std::string> awaits;

  auto operator<=>(const RejectionCause&) const = default;
};

// Events that an interceptor cannot process, or that their destination will not take.
struct Rejection {
  RejectionCause cause;
  BatchPtr batch;
};

}  // namespace rollway
