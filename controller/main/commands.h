#pragma once

#include <string>
#include <vector>

#include "controller/console/command.h"

namespace rollway {

struct CommandGroup {
  std::string title;
  std::vector<console::Command> commands;
};

// Every command of rollwayctl, as --help lists them.
std::vector<CommandGroup> all_commands();

// Runs the command, reports what it throws, and returns the exit status.
int execute(const console::Command& command, console::Call& call);

}  // namespace rollway
