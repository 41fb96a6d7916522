#pragma once

#include <string_view>

#include "controller/importers/common/report.h"
#include "shared/json/json.h"

namespace rollway::importers::logstash {

// The topology for a Logstash pipeline, or null if nothing can be imported. `text` is from normalise_text().
// Throws LineError for bad syntax.
Json import_logstash(std::string_view text, const Report& report);

}  // namespace rollway::importers::logstash
