#pragma once

#include <string>

#include "shared/status/status.h"

namespace rollway::admin {

// A node's status and this process's resource usage, in Prometheus's text format. See docs/monitoring.md.
std::string format_metrics(const status::Node& node);

}  // namespace rollway::admin
