#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "node/pipeline/source_metric.h"
#include "shared/status/status.h"

namespace rollway::admin {

struct AdminPage {
  int status = 200;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
};

using StatusGetter = std::function<status::Node()>;
using MetricsGetter = std::function<std::vector<pipeline::SourceMetric>()>;

// The response to a GET. Each getter is called only if the page needs it.
AdminPage admin_page(std::string_view target, const StatusGetter& node_status,
                     const MetricsGetter& event_metrics);

}  // namespace rollway::admin
