#pragma once

#include <string>
#include <string_view>

// Splits and joins paths as text. No I/O.
namespace rollway {

// The last part of a path.
std::string_view name_in(std::string_view path);
// The rest of it, or "." for a bare name: as a view, and as a copy.
std::string_view folder_of(std::string_view path);
inline std::string parent_folder(std::string_view path) { return std::string(folder_of(path)); }
// "folder/name", or just `name` if `folder` is empty.
std::string path_in(std::string_view folder, std::string_view name);

}  // namespace rollway
