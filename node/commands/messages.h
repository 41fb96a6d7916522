#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace rollway::commands {

// Prints what is wrong with a command line and how the command is used, and returns the exit status.
inline int wrong_usage(std::string_view problem, std::string_view usage) {
  fmt::print(stderr, "rollwayd: {}\n\n{}", problem, usage);
  return 2;
}

// "1 event", "2 events"
inline std::string count_of_events(int64_t events) {
  return fmt::format("{} event{}", events, events == 1 ? "" : "s");
}

}  // namespace rollway::commands
