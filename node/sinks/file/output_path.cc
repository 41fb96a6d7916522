#include "node/sinks/file/output_path.h"

#include <sys/stat.h>

#include <algorithm>
#include <climits>

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::sinks::file {
namespace {

// Leaves room for the time in the name of a rolled file.
constexpr size_t kMaxNameSize = NAME_MAX - 24;

void sanitise(std::string& path, size_t start) {
  if (start == path.size()) path.push_back('_');
  if (path[start] == '.') path[start] = '_';
  const auto is_unsafe = [](unsigned char c) { return c == '/' || c < ' ' || c == 0x7F; };
  std::replace_if(path.begin() + start, path.end(), is_unsafe, '_');
}

}  // namespace

OutputPath::OutputPath(std::string_view text)
    : pattern_(text),
      folder_(pattern_.prefix().substr(0, pattern_.prefix().rfind('/') + 1)),
      has_fields_(!pattern_.fields().empty()) {}

std::string OutputPath::fixed_part() const {
  if (pattern_.is_constant()) return std::string(pattern_.prefix());
  return folder_.empty() ? "./" : folder_;
}

void OutputPath::check_fixed_part(const Permissions& permissions) const {
  const std::string path = pattern_.is_constant() ? fixed_part() : folder_ + ".";
  struct stat info{};
  if (pattern_.is_constant() && ::stat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode))
    throw Error("{} is not a regular file; name one, or use a console or null sink", path);
  permissions.check_path(path, FileAccess::kWrite);
}

std::optional<std::string_view> OutputPath::render(const Event& event, const Batch& batch,
                                                   std::string& scratch) const {
  return pattern_.render(event, batch, scratch, sanitise);
}

std::string OutputPath::describe_missing(const Event& event) const {
  return pattern_.describe_missing(event, "path");
}

void OutputPath::check(const std::string& path) const {
  if (!has_fields_) return;
  for (size_t start = folder_.size(); start <= path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    const std::string name = path.substr(start, end - start);
    if (name == "..") throw Error("{} is outside the sink's folder", quote(path));
    if (name.size() > kMaxNameSize)
      throw Error("the name {} is longer than {} bytes", quote(name), kMaxNameSize);
    // A symbolic link or a pipe inside the folder would take the event elsewhere.
    struct stat info{};
    const bool is_last = end == path.size();
    if (::lstat(path.substr(0, end).c_str(), &info) == 0 &&
        (info.st_mode & S_IFMT) != (is_last ? S_IFREG : S_IFDIR)) {
      throw Error("{} is not a regular {}", quote(path.substr(0, end)), is_last ? "file" : "folder");
    }
    start = end + 1;
  }
}

}  // namespace rollway::sinks::file
