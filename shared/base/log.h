#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

// The program's own log, on standard error. Any thread may write. Each call site may log 20 lines in
// 10 seconds; the first line after that says how many were left out.
namespace rollway::log {

enum class Level { kDebug, kInfo, kWarning, kError };

void set_level(Level level);
// From now on a line is what `layout` makes of its parts, in place of text. Set it before any thread starts.
using Layout = std::string (*)(std::string_view time, std::string_view level, std::string_view message);
void set_layout(Layout layout);

void write(Level level, fmt::string_view format, fmt::format_args args);

// From now on `secret` is written as `stand_in`, in the log and by redact().
void hide(std::string secret, std::string stand_in);
std::string redact(std::string text);

template <typename... Args>
void debug(fmt::format_string<const Args&...> format, const Args&... args) {
  write(Level::kDebug, format, fmt::make_format_args(args...));
}
template <typename... Args>
void info(fmt::format_string<const Args&...> format, const Args&... args) {
  write(Level::kInfo, format, fmt::make_format_args(args...));
}
template <typename... Args>
void warning(fmt::format_string<const Args&...> format, const Args&... args) {
  write(Level::kWarning, format, fmt::make_format_args(args...));
}
template <typename... Args>
void error(fmt::format_string<const Args&...> format, const Args&... args) {
  write(Level::kError, format, fmt::make_format_args(args...));
}

}  // namespace rollway::log
