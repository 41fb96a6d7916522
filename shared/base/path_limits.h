#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// What a node and `rollwayctl plan` both say about the files that a topology may use.
namespace rollway {

enum class FileAccess : uint8_t { kRead, kWrite };

// What a node of a fleet may read with no flag. It may write nothing.
constexpr std::array<std::string_view, 2> kDefaultReadFolders{"/var/log", "/etc/rollway"};

// "is outside ...; start rollwayd with ...", for the absolute path of a file, a glob or a template.
// A folder's path ends in a slash.
std::string describe_path_limit(std::string_view path, FileAccess access);

}  // namespace rollway
