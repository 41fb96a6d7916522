#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controller/commands/usage/ranking.h"

namespace rollway::commands {

// A step that might save bytes.
struct Suggestion {
  std::string subject;  // "pattern 2", "field user.agent" or "interceptors[0]"
  Json step;            // as it is written in a topology
  // The index of the step that it replaces. Otherwise it goes after the last.
  std::optional<size_t> replaces;
  // The events that it is meant to choose from. 0 if it must leave out none.
  double pattern_events = 0;
};

// Steps for the largest of the first `top` patterns and fields, and for parsers that keep their text. Pure.
// `steps` are the source's as written, and `sink_fields` those that sinks' options name.
std::vector<Suggestion> suggest_steps(const Ranking& ranking, const Json& steps,
                                      const std::vector<std::string>& sink_fields, size_t top);

}  // namespace rollway::commands
