#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "shared/base/url.h"

// Paths in HDFS, and the URLs of WebHDFS that name them. No I/O.
namespace rollway::sinks::hdfs {

// The folder for a rendered `path`: without repeated or final slashes, and with '_' for each ':'.
std::string folder_for(std::string_view partition);
// Why HDFS can have no such folder. It does not quote the path.
std::optional<std::string> find_path_fault(std::string_view partition);

// The octal mode of the folders for files of this mode.
std::string folder_permission(std::string_view file_permission);

// `server` is a URL of the topology, with or without /webhdfs/v1.
Url url_of(const Url& server, std::string_view path);

// Where to send the content of `path`, after the request to `asked` was redirected to `location`. Throws
// Error if that is no URL, or leads from https to http.
Url redirect_target(const Url& asked, std::string_view location, std::string_view path);

}  // namespace rollway::sinks::hdfs
