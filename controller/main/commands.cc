#include "controller/main/commands.h"

#include <algorithm>

#include "controller/commands/admin/commands.h"
#include "controller/commands/graph/graph.h"
#include "controller/commands/import/import.h"
#include "controller/commands/init/init.h"
#include "controller/commands/plan/plan.h"
#include "controller/commands/rollout/commands.h"
#include "controller/commands/status/status.h"
#include "controller/commands/tap/tap.h"
#include "controller/commands/test/test.h"
#include "controller/commands/top/top.h"
#include "controller/commands/ui/ui.h"
#include "controller/commands/versions/commands.h"
#include "controller/commands/why/why.h"
#include "controller/console/output.h"
#include "shared/base/text.h"

namespace rollway {
namespace {

std::vector<console::Command> joined(std::initializer_list<std::vector<console::Command>> lists) {
  std::vector<console::Command> commands;
  for (const auto& list : lists) commands.insert(commands.end(), list.begin(), list.end());
  return commands;
}

void check_operands(const console::Command& command, const console::Call& call) {
  size_t fewest = 0;
  size_t most = 0;
  for (const std::string& word : split(command.operands, ' ')) {
    if (word.empty()) continue;
    if (!word.starts_with('[')) ++fewest;
    most = word.find("...") == std::string::npos ? most + 1 : SIZE_MAX;
  }
  if (call.operands.size() >= fewest && call.operands.size() <= most) return;
  throw UsageError("{} takes {}, as in: rollwayctl {}", command.name,
                   command.operands.empty() ? "no operands" : command.operands, command.examples.front());
}

}  // namespace

std::vector<CommandGroup> all_commands() {
  return {
      {"Writing topologies",
       joined({{commands::init_command()},
               commands::authoring_commands(),
               {commands::test_command(), commands::graph_command(), commands::import_command()}})},
      {"Changing the fleet",
       joined({commands::plan_commands(), commands::rollout_commands(), commands::rollback_commands()})},
      {"Seeing the fleet", joined({commands::status_commands(),
                                   {commands::top_command(), commands::why_command(), commands::tap_command(),
                                    commands::ui_command()},
                                   commands::browsing_commands()})},
      {"Upkeep", joined({commands::node_commands(), commands::pruning_commands(), commands::backup_commands(),
                         commands::security_commands()})},
  };
}

int execute(const console::Command& command, console::Call& call) {
  const auto fail = [&call](const Error& error, int status) {
    console::print(fmt::format("rollwayctl: {}\n", printable(error.what())), stderr);
    if (call.wants_json()) console::print(Json::object({{"error", error.what()}}).dump() + "\n");
    return status;
  };
  try {
    check_operands(command, call);
    return command.run(call);
  } catch (const UsageError& error) {
    return fail(error, console::kWrongUsage);
  } catch (const Unreachable& error) {
    return fail(error, console::kUnreachable);
  } catch (const Error& error) {
    return fail(error, console::kRefused);
  }
}

}  // namespace rollway
