#pragma once

#include <map>
#include <string>
#include <string_view>

namespace rollway::commands {

// The files of page/, by the path at which each is served. The build generates the definition.
std::map<std::string, std::string_view> page_files();

}  // namespace rollway::commands
