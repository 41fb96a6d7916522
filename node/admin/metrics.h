#pragma once

#include <string>

#include "shared/json/json.h"

namespace rollway::admin {

// A node's status in Prometheus's text format. docs/monitoring.md lists the metrics.
std::string format_metrics(const Json& status);

// What this process uses, as format_metrics() expects it under "process".
Json process_status();

}  // namespace rollway::admin
