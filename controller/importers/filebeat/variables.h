#pragma once

#include "controller/importers/common/report.h"
#include "shared/json/json.h"

namespace rollway::importers::filebeat {

// The document with each ${name} replaced: by the setting of that name if there is one, as in Filebeat, and
// otherwise by a reference to the node's environment. Throws LineError.
Json expand_variables(const Json& document, const Report& report);

}  // namespace rollway::importers::filebeat
