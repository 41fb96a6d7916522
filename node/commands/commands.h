#pragma once

#include <string>
#include <vector>

#include "node/pipeline/engine.h"

namespace rollway::commands {

struct BacklogArguments {
  std::string data_dir;
  std::string action;
  std::vector<std::string> operands;
  bool json = false;
};

// `rollwayd queue` and `rollwayd dead-letters`. They go through the node that runs in the data folder, or
// else hold the folder themselves. Each prints its result and returns the exit status, or throws Error.
int run_queue_command(const BacklogArguments& arguments);
int run_dead_letters_command(const BacklogArguments& arguments);

// Has a running node answer them.
void serve_backlog_commands(Node& node, pipeline::Engine& engine);

}  // namespace rollway::commands
