#pragma once

#include <vector>

#include "controller/commands/usage/sample.h"

namespace rollway::commands {

// Samples the NODE and POINT of the call's operands, for --for or until it is interrupted. Throws Error.
UsageSample sample_tap(console::Call& call);

// One answer of an older node, which gives only the first events that pass.
struct TapRound {
  size_t events = 0;
  bool is_full = false;  // more may have passed
};

// The weight of each event of a full round, given that the point's counter grew by `counted` over all rounds.
// The events of other rounds are all that passed then, so their weight is 1.
double weight_in_full_rounds(const std::vector<TapRound>& rounds, int64_t counted);

}  // namespace rollway::commands
