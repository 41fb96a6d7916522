#include "controller/cli/commands.h"

#include <algorithm>

#include "controller/console/output.h"
#include "controller/graph/command.h"
#include "controller/import/command.h"
#include "controller/init/command.h"
#include "controller/plan/commands.h"
#include "controller/rollout/commands.h"
#include "controller/status/commands.h"
#include "controller/tap/command.h"
#include "controller/top/command.h"
#include "controller/trial/command.h"
#include "controller/ui/command.h"
#include "controller/upkeep/commands.h"
#include "controller/versions/commands.h"
#include "controller/why/command.h"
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
