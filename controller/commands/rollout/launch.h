#pragma once

#include <string>

#include "controller/console/command.h"
#include "controller/model/versions/cache.h"

// From what was typed to a rollout's end. Both report as they go, and throw Error for a refusal, which
// touches no node.
namespace rollway::fleet {

std::vector<Flag> pace_flags();
// `base`, with what the flags change. Throws UsageError.
Pace pace_of(const Call& call, Pace base);

struct Launched {
  bool is_success;
  Json report;
};

// With `is_repeatable`, as for CI, an interrupted rollout of the same version is resumed.
Launched launch(Call& call, DocumentCache& stored, const Document& document, const Edition& edition,
                bool is_repeatable);
Launched resume(Call& call, const std::string& topology);

}  // namespace rollway::fleet
