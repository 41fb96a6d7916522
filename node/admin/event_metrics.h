#pragma once

#include <string>
#include <vector>

#include "node/pipeline/source_metric.h"

namespace rollway::admin {

// The metrics of `metric` steps, in Prometheus's text format.
std::string format_event_metrics(const std::vector<pipeline::SourceMetric>& metrics);

}  // namespace rollway::admin
