#include "controller/commands/status/status.h"

#include "controller/commands/status/display.h"
#include "controller/console/output.h"
#include "controller/model/nodes/overview.h"

namespace rollway::fleet {
namespace {

int run_status(Call& call) {
  Survey survey(call.store());
  Nodes chosen;
  if (!call.operands.empty()) {
    const std::string& id = call.operands[0];
    if (find_node(survey.refresh(), id).is_serving()) survey.roll_call({id}, 2s);
    chosen.emplace(id, find_node(survey.refresh(), id));
  } else if (const auto ids = serving(survey.refresh()); ids.size() <= Survey::kSmallFleet) {
    survey.roll_call(ids, 700ms);
  }
  const Json overview = read_overview(call.store(), chosen.empty() ? survey.refresh() : chosen);
  call.answer(overview);
  if (call.wants_json()) return kDone;
  print(chosen.empty() ? display_fleet(overview, call.has("all"))
                       : display_node(overview["nodes"].items().front()));
  return kDone;
}

}  // namespace

std::vector<Command> status_commands() {
  return {{"status",
           "[NODE]",
           "Show the fleet and what is wrong in it, or one node in depth.",
           {{"all", "", "In a fleet of over 50 nodes, list also those that are well."}},
           {"status", "status web-1 --json"},
           run_status}};
}

}  // namespace rollway::fleet
