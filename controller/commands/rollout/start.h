#pragma once

#include <string>

#include "controller/console/command.h"
#include "controller/model/versions/cache.h"

// From what was typed to a rollout's end. Both report as they go, and throw Error for a refusal, which
// touches no node.
namespace rollway::commands {

std::vector<console::Flag> policy_flags();
// `base`, with what the flags change. Throws UsageError.
fleet::RolloutPolicy policy_of(const console::Call& call, fleet::RolloutPolicy base);

struct RolloutReport {
  bool is_success;
  Json report;
};

// With `is_repeatable`, as for CI, an interrupted rollout of the same version is resumed.
RolloutReport start_rollout(console::Call& call, model::DocumentCache& stored,
                            const model::Document& document, const fleet::VersionRef& version,
                            bool is_repeatable);
RolloutReport resume_rollout(console::Call& call, const std::string& topology);

}  // namespace rollway::commands
