#pragma once

#include <fmt/core.h>

// The program's own log, on standard error, written by spdlog. This header keeps spdlog's out of other
// files, and adds two things: secrets are hidden, and each call site may log 20 lines in 10 seconds.
// Any thread may write.
namespace rollway::log {

// The values are spdlog's.
enum class Level { kDebug = 1, kInfo, kWarning, kError };
enum class Format { kText, kJson };

// Call it before any thread starts.
void configure(Level level, Format format);

void write(Level level, fmt::string_view format, fmt::format_args args);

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
