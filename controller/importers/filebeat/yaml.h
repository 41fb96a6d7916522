#pragma once

#include <string>

#include "controller/importers/common/report.h"
#include "shared/json/json.h"

namespace rollway::importers::filebeat {

// YAML as values that know their lines, with their variables expanded. Throws LineError.
Json read_yaml(const std::string& text, const Report& report);

}  // namespace rollway::importers::filebeat
