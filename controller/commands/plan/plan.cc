#include "controller/commands/plan/plan.h"

#include "controller/commands/plan/consequences.h"
#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/plan/crosscheck.h"
#include "controller/model/plan/relay_graph.h"
#include "controller/model/plan/target_nodes.h"
#include "controller/model/versions/difference.h"
#include "controller/model/versions/version_store.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

model::DocumentPtr stable_document(fleet::Store& store, const std::string& topology,
                                   const fleet::Target& target) {
  return target.stable
             ? std::make_shared<model::Document>(model::load_version(store, topology, target.stable))
             : nullptr;
}

// The nodes that run the same version get one entry.
Json plan_groups(const std::string& topology, const std::vector<std::string>& ids,
                 const model::DocumentPtr& next, const model::Placement& placement,
                 const model::Nodes& nodes) {
  std::map<int64_t, std::vector<std::string>> alike;
  for (const std::string& id : ids) {
    if (placement.contains(id)) alike[nodes.at(id).topology(topology)["running"].integer()].push_back(id);
  }
  Json groups = Json::list();
  for (const auto& [running, members] : alike) {
    std::vector<Json> statuses;
    for (const std::string& id : members) statuses.push_back(nodes.at(id).topology(topology));
    const auto& runs = placement.at(members.front()).topologies;
    Json& group =
        groups.push(predict_reload(runs.contains(topology) ? runs.at(topology) : nullptr, next, statuses));
    group.set("nodes", members);
    if (running != 0) group.set("running", running);
    if (!next) group.set("withdrawn", true);
  }
  return groups;
}

// Also moves `placement` on, so that the next file is planned against this one's result.
Json plan(console::Call& call, const std::string& topology, const model::DocumentPtr& next,
          const model::Nodes& nodes, model::Placement& placement) {
  fleet::Store& store = call.store();
  const fleet::Targets targets = store.targets(topology);
  const fleet::Target target = model::choose_target(topology, targets, call.text("target"));
  const fleet::Members members = model::choose_members(call, topology, target);
  model::TargetNodes scope =
      model::find_target_nodes(topology, targets, target, members, nodes, model::read_configs(store));
  if (!next) scope.live.insert(scope.live.end(), scope.pinned.begin(), scope.pinned.end());
  if (!next) scope.pinned.clear();
  const model::DocumentPtr stable = stable_document(store, topology, target);

  Json groups = plan_groups(topology, scope.live, next, placement, nodes);
  Json leaving = plan_groups(topology, scope.leaving, nullptr, placement, nodes);
  for (Json& group : leaving.items()) groups.push(std::move(group));
  model::Placement after = model::with_document(model::with_document(placement, scope.live, topology, next),
                                                scope.leaving, topology, nullptr);
  std::vector<std::string> obstacles;
  if (next) obstacles = model::describe_messages(model::check_compatibility(*next, nodes, scope.live));
  if (scope.live.empty()) obstacles.push_back("no live node is among " + members.describe());

  Json result = Json::object(
      {{"topology", topology},
       {"target", target.name},
       {"members", members.describe()},
       {"changes", model::difference(stable ? *stable : model::Document(), next ? *next : model::Document())},
       {"groups", groups},
       {"offline", scope.offline},
       {"pinned", scope.pinned},
       {"notes", model::describe_skipped(scope)},
       {"warnings", model::describe_messages(model::crosscheck(placement, after, topology))},
       {"obstacles", obstacles}});
  if (stable) result.set("stable", target.stable.number);
  const std::vector<int64_t> versions = model::numbers_in(store, fleet::layout::versions(topology));
  result.set("newest", versions.empty() ? 0 : versions.back());
  placement = std::move(after);
  return result;
}

void show(const console::Call& call, const Json& plan) {
  const std::string& topology = plan["topology"].text();
  const auto name = [&](const Json& version) {
    return version.is_null() ? "nothing" : console::version_name(topology, version.integer());
  };
  call.say(fmt::format("{}, target {} ({}), compared with {}:", topology, plan["target"].text(),
                       plan["members"].text(), name(plan["stable"])));
  for (const std::string& line : model::describe_difference(plan["changes"])) call.say("  " + line);
  for (const Json& group : plan["groups"].items()) {
    const std::vector<std::string> ids = group["nodes"].texts();
    call.say("");
    call.say(fmt::format("{} running {}{} ({}):", console::counted(ids.size(), "node"),
                         name(group["running"]), group.has("withdrawn") ? ", to be withdrawn" : "",
                         console::some_of(ids)));
    for (const std::string& line : describe_consequences(group)) call.say("  " + line);
  }
  call.say("");
  for (const auto& [key, prefix] :
       {std::pair{"notes", ""}, {"warnings", "warning: "}, {"obstacles", "error: "}}) {
    for (const std::string& line : plan[key].texts()) call.say(prefix + line);
  }
}

int run_plan(console::Call& call) {
  std::vector<model::Document> documents;
  documents.reserve(call.operands.size());
  for (const std::string& operand : call.operands)
    documents.push_back(model::load_file_or_version(call, operand));
  documents = in_rollout_order(call, std::move(documents));
  model::NodeWatcher watcher(call.store());
  if (const auto ids = model::serving(watcher.refresh()); ids.size() <= model::NodeWatcher::kSmallFleet)
    watcher.request_status(ids, 1s);
  const model::Nodes& nodes = watcher.refresh();
  model::DocumentCache stored(call.store());
  model::Placement placement = model::read_placement(stored, nodes);
  Json plans = Json::list();
  bool is_feasible = true;
  for (const model::Document& document : documents) {
    const model::DocumentPtr next =
        call.has("withdraw") ? nullptr : std::make_shared<model::Document>(document);
    const Json& made = plans.push(plan(call, document.topology.name, next, nodes, placement));
    if (!call.wants_json()) show(call, made);
    is_feasible = is_feasible && made["obstacles"].items().empty();
  }
  call.answer(Json::object({{"feasible", is_feasible}, {"plans", plans}}));
  return is_feasible ? console::kDone : console::kRefused;
}

}  // namespace

std::vector<model::Document> in_rollout_order(console::Call& call, std::vector<model::Document> documents) {
  if (documents.size() < 2) return documents;
  std::vector<model::DocumentPtr> current;
  for (const model::Document& document : documents) {
    const std::string& name = document.topology.name;
    current.push_back(stable_document(
        call.store(), name, model::choose_target(name, call.store().targets(name), call.text("target"))));
  }
  std::vector<model::Document> ordered;
  for (const size_t index : model::rollout_order(documents, current))
    ordered.push_back(std::move(documents[index]));
  return ordered;
}

std::vector<console::Command> plan_commands() {
  std::vector<console::Flag> flags = model::target_flags();
  flags.push_back({"withdraw", "", "Plan to take the topology off its nodes."});
  return {{"plan",
           "FILE...",
           "Show what a file or NAME[@VERSION] would do to each node and its data. Nothing changes.",
           flags,
           {"plan web.json", "plan web@3 --target prod", "plan collector --withdraw"},
           run_plan}};
}

}  // namespace rollway::commands
