#pragma once

#include <string>

#include "controller/importers/common/report.h"
#include "shared/json/json.h"

namespace rollway::importers::filebeat {

// The topology for a filebeat.yml, or null if nothing can be imported. `text` is from normalise_text().
// `version` is Filebeat's, or "" if unknown. Throws LineError if it is not YAML, and Error for a bad version.
Json import_filebeat(const std::string& text, const Report& report, const std::string& version = "");

}  // namespace rollway::importers::filebeat
