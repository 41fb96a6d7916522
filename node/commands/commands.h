#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The local commands of rollwayd. Each prints its result and returns the exit status, or throws Error.
namespace rollway::commands {

// rollwayd NAME [ACTION [OPERAND...]] [--json]
struct CommandLine {
  std::string name;
  std::string action = "list";
  std::vector<std::string> operands;
  bool json = false;
};

int run_status(const std::string& data_dir);
// These two also work while no node runs.
int run_queue(const std::string& data_dir, const CommandLine& line);
int run_dead_letters(const std::string& data_dir, const CommandLine& line);

// Prints what is wrong with a command line and how the command is used, and returns the exit status.
inline int wrong_usage(std::string_view problem, std::string_view usage) {
  fmt::print(stderr, "rollwayd: {}\n\n{}", problem, usage);
  return 2;
}

inline std::string format_events(int64_t count) {
  return fmt::format("{} event{}", count, count == 1 ? "" : "s");
}

}  // namespace rollway::commands
