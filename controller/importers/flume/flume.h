#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "controller/importers/common/report.h"
#include "shared/json/json.h"

namespace rollway::importers::flume {

struct FlumeOptions {
  std::string agent;           // "" is every agent
  bool is_from_znode = false;  // Flume expands variables only in files
};

// A topology for each agent of which anything can be imported. `text` is from normalise_text().
// Throws Error if there is no such agent.
std::vector<Json> import_flume(std::string_view text, const FlumeOptions& options, const Report& report);

}  // namespace rollway::importers::flume
