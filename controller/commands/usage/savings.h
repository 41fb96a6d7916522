#pragma once

#include <string>
#include <vector>

#include "controller/commands/usage/suggestions.h"

namespace rollway::commands {

// What one suggestion, by itself, did to the sample.
struct Saving {
  Suggestion suggestion;
  double bytes = 0;
  double compressed_bytes = 0;
  double events = 0;  // that it left out
};

struct Savings {
  std::vector<Saving> steps;       // with the most bytes first
  std::vector<std::string> notes;  // why others are not given
};

// Puts each suggestion into the topology as written, validates that, and runs the whole sample through it. A
// step is withheld if it saves nothing, or does more than it is meant to. Throws Error.
Savings measure_savings(const UsageSample& sample, const std::vector<Suggestion>& suggestions);

}  // namespace rollway::commands
