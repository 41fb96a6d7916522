#pragma once

#include <optional>
#include <string>
#include <vector>

#include "node/runtime/settings.h"
#include "shared/log/log.h"

namespace rollway {

// What rollwayd was asked to do, by flags and environment variables.
struct Arguments {
  // Set if there is nothing left to do: help or a usage error has been printed.
  std::optional<int> exit_status;

  // "" to run a node; otherwise "status", "queue" or "dead-letters".
  std::string command;
  std::string action;
  std::vector<std::string> operands;
  bool json = false;

  Settings settings;
  log::Level log_level = log::Level::kInfo;
  bool logs_json = false;
};

Arguments parse_arguments(int argc, const char* const* argv);

}  // namespace rollway
