#pragma once

#include <string>

#include "controller/translation/report.h"
#include "shared/json/json.h"

namespace rollway::importing {

// The topology for a filebeat.yml, or null if nothing can be carried over. `text` is plain_text().
// Throws LineError if it is not YAML.
Json import_filebeat(const std::string& text, const Report& report);

}  // namespace rollway::importing
