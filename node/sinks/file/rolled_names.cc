#include "node/sinks/file/rolled_names.h"

#include <fnmatch.h>

#include <climits>

#include "shared/base/error.h"
#include "shared/base/path.h"
#include "shared/base/time.h"

namespace rollway::sinks::file {
namespace {

std::optional<std::string> time_between(std::string_view text, std::string_view start, std::string_view end) {
  if (!text.starts_with(start) || !text.substr(start.size()).ends_with(end)) return std::nullopt;
  std::string time(text.substr(start.size(), text.size() - start.size() - end.size()));
  if (::fnmatch(".????????T??????.???Z", time.c_str(), 0) != 0) return std::nullopt;
  return time;
}

}  // namespace

std::string_view stem_of(std::string_view path, std::string_view suffix) {
  return path.ends_with(suffix) ? path.substr(0, path.size() - suffix.size()) : path;
}

std::string rolled_name(std::string_view path, int64_t time, std::string_view suffix) {
  std::string stamp = format_time(time);
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
  std::string rolled = fmt::format("{}.{}{}", stem_of(path, suffix), stamp, suffix);
  // The longest name that a field may make leaves room only for the time.
  return name_in(rolled).size() <= NAME_MAX ? rolled : fmt::format("{}.{}", path, stamp);
}

std::optional<std::string> roll_time_of(std::string_view other, std::string_view name,
                                        std::string_view suffix) {
  const std::optional<std::string> time = time_between(other, stem_of(name, suffix), suffix);
  return time ? time : time_between(other, name, "");
}

}  // namespace rollway::sinks::file
