#pragma once

#include <optional>

#include "node/commands/commands.h"
#include "node/runtime/settings.h"
#include "shared/log/log.h"

namespace rollway {

// What rollwayd was asked to do, by flags and environment variables.
struct Arguments {
  // Set if there is nothing left to do: help or a usage error has been printed.
  std::optional<int> exit_status;

  commands::CommandLine command;  // without a name, it runs a node

  Settings settings;
  log::Level log_level = log::Level::kInfo;
  log::Format log_format = log::Format::kText;
};

Arguments parse_arguments(int argc, const char* const* argv);

}  // namespace rollway
