#pragma once

#include <string>

#include "controller/importers/common/report.h"
#include "shared/json/json.h"

// Filebeat's dialect of YAML. Both functions throw LineError.
namespace rollway::importers::filebeat {

// The first document, as values that know their lines.
Json read_yaml(const std::string& text, const Report& report);

// The document with each ${name} replaced: by the setting of that name if there is one, as in Filebeat, and
// otherwise by a reference to the node's environment.
Json expand_variables(const Json& document, const Report& report);

}  // namespace rollway::importers::filebeat
