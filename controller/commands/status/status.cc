#include "controller/commands/status/status.h"

#include "controller/commands/status/display.h"
#include "controller/console/output.h"
#include "controller/model/nodes/troubles.h"

namespace rollway::commands {
namespace {

int run_status(console::Call& call) {
  model::NodeWatcher watcher(call.store());
  model::Nodes chosen;
  if (!call.operands.empty()) {
    const std::string& id = call.operands[0];
    if (model::find_node(watcher.refresh(), id).is_serving()) watcher.request_status({id}, 2s);
    chosen.emplace(id, model::find_node(watcher.refresh(), id));
  } else if (const auto ids = model::serving(watcher.refresh());
             ids.size() <= model::NodeWatcher::kSmallFleet) {
    watcher.request_status(ids, 700ms);
  }
  const Json overview = model::read_overview(call.store(), chosen.empty() ? watcher.refresh() : chosen);
  call.answer(overview);
  if (call.wants_json()) return console::kDone;
  console::print(chosen.empty() ? display_fleet(overview, call.has("all"))
                                : display_node(overview["nodes"].items().front()));
  return console::kDone;
}

}  // namespace

std::vector<console::Command> status_commands() {
  return {{"status",
           "[NODE]",
           "Show the fleet and what is wrong in it, or one node in depth.",
           {{"all", "", "In a fleet of over 50 nodes, list also those that are well."}},
           {"status", "status web-1 --json"},
           run_status}};
}

}  // namespace rollway::commands
