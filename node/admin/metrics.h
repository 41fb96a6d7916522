#pragma once

#include <string>

#include "shared/status/status.h"

namespace rollway::admin {

// A node's status and this process's resource usage, in Prometheus's text format. See docs/monitoring.md.
std::string format_metrics(const status::Node& node);

// `labels` with one more, as they stand between the braces of a series.
std::string with_label(const std::string& labels, std::string_view name, const std::string& value);

}  // namespace rollway::admin
