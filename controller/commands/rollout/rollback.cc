#include "controller/commands/rollout/commands.h"
#include "controller/commands/versions/commands.h"
#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/plan/crosscheck.h"
#include "controller/model/plan/target_nodes.h"
#include "controller/model/rollout/convergence.h"
#include "controller/model/rollout/transitions.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

// The nodes that a change of the target reaches: its members, and those of its rollout.
std::vector<std::string> affected_nodes(const fleet::Targets& targets, const fleet::Target& target,
                                        const model::Nodes& nodes) {
  std::vector<std::string> ids;
  for (const auto& [id, node] : nodes) {
    if (targets.admits(target, target.members, node.identity) ||
        (target.rollout && targets.admits(target, target.rollout->members, node.identity))) {
      ids.push_back(id);
    }
  }
  return ids;
}

// Changes the target in one write, ahead of any rollout, and waits for its nodes to follow.
// `change` returns the history's entry, or null if there is nothing to do.
int change_target(console::Call& call, const std::string& topology,
                  const std::function<Json(fleet::Target&)>& change) {
  fleet::Store& store = call.store();
  const Millis limit = call.duration("timeout", 60s);
  model::require_topology(store, topology);
  fleet::Targets targets;
  fleet::Target before;
  Json entry;
  model::until_committed(topology, [&] {
    targets = store.targets(topology);
    before = model::choose_target(topology, targets, call.text("target"));
    if (!before.revision) {
      throw Error("{} has not been rolled out to a target {}; see rollwayctl list", topology,
                  quote(before.name));
    }
    fleet::Target after = before;
    entry = change(after);
    return entry.is_null() || model::save_target(store, topology, after, entry);
  });
  if (before.rollout) model::clear_rollout(store, topology, *before.rollout);

  model::NodeWatcher watcher(store);
  const std::vector<std::string> reached = affected_nodes(targets, before, watcher.refresh());
  if (entry["event"].text() == "withdrawn") {
    model::remove_entries(store, topology, [&](const fleet::Assignment& pin) {
      return pin.is_pinned && pin.target == before.name;
    });
  }
  call.say(fmt::format("target {}: {}", before.name,
                       entry.is_null() ? "nothing to do" : describe_entry(topology, entry)));
  const std::vector<std::string> problems =
      model::await_convergence(store, watcher, topology, reached, limit);
  const model::TargetNodes scope = model::find_target_nodes(topology, targets, before, before.members,
                                                            watcher.refresh(), model::read_configs(store));
  for (const std::string& line : problems.empty() ? model::describe_skipped(scope) : problems) call.say(line);

  Json answer = Json::object({{"topology", topology},
                              {"target", before.name},
                              {"outcome", entry.is_null() ? "unchanged" : entry["event"]},
                              {"from", entry["version"]},
                              {"version", entry["stable"]},
                              {"nodes", scope.live},
                              {"offline", scope.offline},
                              {"pinned", scope.pinned},
                              {"problems", problems}});
  call.answer(answer);
  return problems.empty() ? console::kDone : console::kRefused;
}

std::string topology_named(const console::Call& call) {
  const model::VersionName name = model::VersionName::parse(call.operands[0]);
  if (name.version == 0) return name.topology;
  throw UsageError("give the name alone; to go to a certain version, use rollwayctl rollout {}",
                   call.operands[0]);
}

int run_rollback(console::Call& call) {
  const std::string topology = topology_named(call);
  return change_target(call, topology, [&](fleet::Target& target) {
    if (target.rollout) return model::cancel(target, "rolled_back", call.text("message"));
    return model::step_back(target, model::numbers_in(call.store(), fleet::layout::versions(topology)),
                            call.text("message"));
  });
}

void warn_of_senders(console::Call& call, const std::string& topology, const fleet::Target& target) {
  model::NodeWatcher watcher(call.store());
  const model::Nodes& nodes = watcher.refresh();
  model::DocumentCache stored(call.store());
  const model::Placement before = model::read_placement(stored, nodes);
  const model::Placement after = model::with_document(
      before, affected_nodes(call.store().targets(topology), target, nodes), topology, nullptr);
  for (const std::string& warning : model::describe_messages(model::crosscheck(before, after, "")))
    call.warn(warning);
}

int run_withdraw(console::Call& call) {
  const std::string topology = topology_named(call);
  return change_target(call, topology, [&](fleet::Target& target) {
    if (!target.stable && !target.rollout) return Json();
    warn_of_senders(call, topology, target);
    return model::withdraw(target, call.text("message"));
  });
}

}  // namespace

int abort_rollout(console::Call& call, const std::string& topology) {
  return change_target(call, topology, [&](fleet::Target& target) {
    if (!target.rollout) throw Error("the target {} of {} has no rollout to abort", target.name, topology);
    return model::cancel(target, "aborted", "");
  });
}

std::vector<console::Command> rollback_commands() {
  const std::vector<console::Flag> flags{{"target", "T", "The target. With only one, leave it out."},
                                         {"message", "TEXT", "Why, for the history. Also -m."},
                                         {"timeout", "TIME", "How long to wait for the nodes (60s)."}};
  return {
      {"rollback",
       "NAME",
       "Go back at once to the last version that ran well, ahead of any rollout.",
       flags,
       {"rollback web --target prod -m 'The filter drops orders'"},
       run_rollback},
      {"withdraw",
       "NAME",
       "Take a topology off a target's nodes.",
       flags,
       {"withdraw web --target staging"},
       run_withdraw},
  };
}

}  // namespace rollway::commands
