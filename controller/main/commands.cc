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

namespace rollway::fleet {
namespace {

std::vector<Command> joined(std::initializer_list<std::vector<Command>> lists) {
  std::vector<Command> commands;
  for (const auto& list : lists) commands.insert(commands.end(), list.begin(), list.end());
  return commands;
}

void check_operands(const Command& command, const Call& call) {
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
       joined({{init_command()}, authoring_commands(), {test_command(), graph_command(), import_command()}})},
      {"Changing the fleet", joined({plan_commands(), rollout_commands(), recall_commands()})},
      {"Seeing the fleet", joined({status_commands(),
                                   {top_command(), why_command(), tap_command(), ui_command()},
                                   browsing_commands()})},
      {"Upkeep", joined({node_commands(), pruning_commands(), backup_commands(), security_commands()})},
  };
}

int execute(const Command& command, Call& call) {
  const auto fail = [&call](const Error& error, int status) {
    print(fmt::format("rollwayctl: {}\n", printable(error.what())), stderr);
    if (call.wants_json()) print(Json::object({{"error", error.what()}}).dump() + "\n");
    return status;
  };
  try {
    check_operands(command, call);
    return command.run(call);
  } catch (const UsageError& error) {
    return fail(error, kWrongUsage);
  } catch (const zk::Unreachable& error) {
    return fail(error, kUnreachable);
  } catch (const Error& error) {
    return fail(error, kRefused);
  }
}

}  // namespace rollway::fleet
