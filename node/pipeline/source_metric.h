#pragma once

#include <string>

#include "shared/interceptors/common/event_metric.h"

namespace rollway::pipeline {

// A metric of a running source's steps. It lasts until the loop's next turn.
struct SourceMetric {
  std::string topology;
  std::string source;
  const interceptors::EventMetric* metric = nullptr;
};

}  // namespace rollway::pipeline
