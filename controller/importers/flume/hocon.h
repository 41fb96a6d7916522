#pragma once

#include <string_view>

#include "shared/json/json.h"

namespace rollway::importers::flume {

// HOCON as objects, lists and texts that know their lines. A dotted key stays one key, and a repeated one
// stays twice, as Settings reads them. ${name} is looked up in `variables`, then in the document; one in
// capitals that is in neither becomes ${env:NAME}. Throws LineError.
Json read_hocon(std::string_view text, const Json& variables);

}  // namespace rollway::importers::flume
