#include "controller/commands/commands.h"
#include "controller/commands/plan/consequences.h"
#include "controller/console/output.h"
#include "controller/model/plan/crosscheck.h"
#include "controller/model/plan/target_nodes.h"
#include "controller/model/versions/difference.h"
#include "controller/model/versions/version_store.h"

namespace rollway::commands {
namespace {

struct Plan {
  std::string topology;
  std::string target;
  std::string members;
  int64_t stable = 0;
  int64_t newest = 0;
  std::vector<model::ComponentChange> changes;
  std::vector<Consequences> groups;
  std::vector<std::string> offline, pinned;             // nodes
  std::vector<std::string> notes, warnings, obstacles;  // messages
  ROLLWAY_RECORD((topology, target, members, newest, changes, groups, offline, pinned, notes, warnings,
                  obstacles),
                 (stable))
};

// Adds a group for each version that these nodes run.
void add_groups(Plan& plan, const std::vector<std::string>& ids, const model::DocumentPtr& next,
                const model::Placement& placement, const model::Nodes& nodes) {
  std::map<int64_t, std::vector<std::string>> by_version;
  for (const std::string& id : ids) {
    if (placement.contains(id)) by_version[nodes.at(id).topology(plan.topology).running].push_back(id);
  }
  for (const auto& [running, members] : by_version) {
    std::vector<status::Topology> statuses;
    for (const std::string& id : members) statuses.push_back(nodes.at(id).topology(plan.topology));
    const auto& current = model::entry_or_empty(placement.at(members.front()).topologies, plan.topology);
    Consequences& group = plan.groups.emplace_back(predict_reload(current, next, statuses));
    group.nodes = members;
    group.running = running;
  }
}

// Also updates `placement`, so that the next file is planned against this one's result.
Plan make_plan(Call& call, const std::string& topology, const model::DocumentPtr& next,
               const model::Nodes& nodes, model::Placement& placement) {
  fleet::Store& store = call.store();
  const fleet::Targets targets = store.targets(topology);
  const fleet::Target target = model::choose_target(topology, targets, call.text("target"));
  const fleet::Members members = model::choose_members(call, target);
  model::TargetNodes scope = model::find_target_nodes(store, targets, target, members, nodes);
  if (!next) {
    // A withdrawal reaches pinned nodes too.
    scope.live.insert(scope.live.end(), scope.pinned.begin(), scope.pinned.end());
    scope.pinned.clear();
  }
  const model::DocumentPtr stable = model::stable_document(store, target);

  Plan plan{topology, target.name, members.describe(), target.stable.number};
  plan.newest = model::newest_version(store, topology);
  plan.changes = model::difference(stable ? *stable : model::Document(), next ? *next : model::Document());
  add_groups(plan, scope.live, next, placement, nodes);
  add_groups(plan, scope.leaving, nullptr, placement, nodes);
  plan.offline = scope.offline;
  plan.pinned = scope.pinned;
  plan.notes = model::describe_skipped(scope);
  if (next) plan.obstacles = model::describe_messages(model::check_compatibility(*next, nodes, scope.live));
  if (scope.live.empty()) plan.obstacles.push_back("no live node is among " + members.describe());

  model::Placement after = model::with_document(placement, scope.live, topology, next);
  after = model::with_document(std::move(after), scope.leaving, topology, nullptr);
  plan.warnings = model::describe_messages(model::crosscheck(placement, after, topology));
  placement = std::move(after);
  return plan;
}

void show(const Call& call, const Plan& plan) {
  const auto name = [&](int64_t version) {
    return version == 0 ? "nothing" : console::version_name(plan.topology, version);
  };
  call.say("{}, target {} ({}), compared with {}:", plan.topology, plan.target, plan.members,
           name(plan.stable));
  for (const std::string& line : model::describe_difference(plan.changes)) call.say("  " + line);
  for (const Consequences& group : plan.groups) {
    call.say("");
    call.say("{} running {}{} ({}):", console::counted(group.nodes.size(), "node"), name(group.running),
             group.withdrawn ? ", to be withdrawn" : "", console::some_of(group.nodes));
    for (const std::string& line : describe_consequences(group)) call.say("  " + line);
  }
  call.say("");
  for (const std::string& line : plan.notes) call.say(line);
  for (const std::string& line : plan.warnings) call.say("warning: " + line);
  for (const std::string& line : plan.obstacles) call.say("error: " + line);
}

int run_plan(Call& call) {
  std::vector<model::Document> documents;
  documents.reserve(call.operands.size());
  for (const std::string& operand : call.operands)
    documents.push_back(model::load_file_or_version(call, operand));
  documents = model::in_rollout_order(call, std::move(documents));
  model::NodeWatcher watcher(call.store());
  const model::Nodes& nodes = watcher.poll_and_refresh(1s);
  model::DocumentCache stored(call.store());
  model::Placement placement = model::read_placement(stored, nodes);
  std::vector<Plan> plans;
  bool is_feasible = true;
  for (const model::Document& document : documents) {
    const auto next = call.has("withdraw") ? nullptr : std::make_shared<model::Document>(document);
    plans.push_back(make_plan(call, document.topology.name, next, nodes, placement));
    if (!call.wants_json()) show(call, plans.back());
    is_feasible = is_feasible && plans.back().obstacles.empty();
  }
  call.answer(Json::object({{"feasible", is_feasible}, {"plans", to_json(plans)}}));
  return is_feasible ? console::kDone : console::kRefused;
}

}  // namespace

Command plan_command() {
  std::vector<console::Flag> flags = model::target_flags();
  flags.push_back({"withdraw", "", "Plan to take the topology off its nodes."});
  return {"plan",
          "FILE...",
          "Show what a file or NAME[@VERSION] would do to each node and its data. Nothing changes.",
          flags,
          {"plan web.json", "plan web@3 --target prod", "plan collector --withdraw"},
          run_plan};
}

}  // namespace rollway::commands
