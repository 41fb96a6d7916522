#pragma once

#include <string>
#include <vector>

#include "controller/console/command.h"

namespace rollway::fleet {

struct CommandGroup {
  std::string title;
  std::vector<Command> commands;
};

// Every command of rollwayctl, as --help lists them.
std::vector<CommandGroup> all_commands();

// Runs the command, reports what it throws, and returns the exit status.
int execute(const Command& command, Call& call);

}  // namespace rollway::fleet
