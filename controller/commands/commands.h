#pragma once

#include "controller/console/command.h"

// Every command of rollwayctl. Each is defined in the file of its name, and listed in main.cc.
namespace rollway::commands {

using console::Call;
using console::Command;

Command init_command();
Command validate_command();
Command publish_command();
Command schema_command();
Command test_command();
Command graph_command();
Command import_command();

Command plan_command();
Command rehearse_command();
Command apply_command();
Command rollout_command();
Command rollback_command();
Command withdraw_command();

Command status_command();
Command top_command();
Command why_command();
Command tap_command();
Command usage_command();
Command ui_command();
Command list_command();
Command history_command();
Command show_command();
Command diff_command();

Command pin_command();
Command unpin_command();
Command forget_command();
Command prune_command();
Command export_command();
Command restore_command();

Command secure_command();
Command keys_command();
Command admit_command();

}  // namespace rollway::commands
