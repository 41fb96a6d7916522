#include "node/sinks/hdfs/paths.h"

#include <algorithm>

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::sinks::hdfs {
namespace {

constexpr std::string_view kApi = "/webhdfs/v1";
// The default of dfs.namenode.fs-limits.max-component-length.
constexpr size_t kMaxNameSize = 255;

// Some gateways do not decode the '=' of a Hive partition.
std::string encode(std::string_view path) { return percent_encode(path, "/="); }

}  // namespace

std::string folder_for(std::string_view partition) {
  std::string folder;
  for (const std::string& name : split(partition, '/')) {
    if (!name.empty()) folder += "/" + name;
  }
  std::ranges::replace(folder, ':', '_');
  return folder.empty() ? "/" : folder;
}

std::optional<std::string> find_path_fault(std::string_view partition) {
  for (const std::string& name : split(partition, '/')) {
    if (name.size() > kMaxNameSize)
      return fmt::format("the path has a name of {} bytes, and HDFS allows {}", name.size(), kMaxNameSize);
    if (name == "." || name == ".." || name == ".snapshot" || name == ".reserved")
      return "the path has a name that HDFS reserves";
  }
  return std::nullopt;
}

std::string folder_permission(std::string_view file_permission) {
  std::string mode = "7";
  for (const char digit : file_permission.substr(file_permission.size() - 2))
    mode += digit >= '4' ? static_cast<char>(digit | 1) : '0';
  return mode;
}

Url url_of(const Url& server, std::string_view path) {
  Url url = server;
  url.path.erase(url.path.find_last_not_of('/') + 1);
  if (!url.path.ends_with(kApi)) url.path += kApi;
  url.path += encode(path);
  return url;
}

Url redirect_target(const Url& asked, std::string_view location, std::string_view path) {
  Url target = asked.resolve(location);
  if (asked.is_https && !target.is_https) {
    throw Error(
        "it redirects to {}, which is not encrypted; set dfs.http.policy to HTTPS_ONLY, or let the "
        "gateway rewrite redirects",
        target.origin());
  }
  // The NameNode encodes the path anew. It composes accents, and leaves a '+' that some DataNodes read as a
  // space. Either would make a file of another name.
  if (const size_t api = target.path.find(std::string(kApi) + "/"); api != std::string::npos)
    target.path.replace(api + kApi.size(), std::string::npos, encode(path));
  return target;
}

}  // namespace rollway::sinks::hdfs
