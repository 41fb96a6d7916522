#pragma once

#include <vector>

#include "controller/commands/usage/field_table.h"
#include "controller/commands/usage/meter.h"
#include "controller/commands/usage/pattern_table.h"

namespace rollway::commands {

// Where a sample's bytes go. The lists have the most bytes first.
struct Ranking {
  int64_t records = 0;  // in the sample, before the steps
  double events = 0;    // that reach a sink
  double bytes = 0;
  std::vector<SinkTotals> sinks;
  std::vector<Pattern> patterns;
  PatternCounts ungrouped;
  std::vector<FieldUsage> fields;
  bool has_more_fields = false;
  bool has_timed_steps = false;
};

// With `numbers_events`, each pattern lists its events, and so memory grows with the sample. Throws Error.
Ranking rank(const UsageSample& sample, bool numbers_events);

}  // namespace rollway::commands
