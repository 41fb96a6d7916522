#include "controller/commands/plan/plan.h"

#include "controller/commands/plan/consequences.h"
#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/plan/crosscheck.h"
#include "controller/model/plan/scope.h"
#include "controller/model/plan/traffic.h"
#include "controller/model/versions/difference.h"
#include "controller/model/versions/version_store.h"
#include "shared/base/text.h"

namespace rollway::fleet {
namespace {

DocumentPtr stable_document(Store& store, const std::string& topology, const Target& target) {
  return target.stable ? std::make_shared<Document>(load_version(store, topology, target.stable)) : nullptr;
}

// The nodes that run the same version get one entry.
Json plan_groups(const std::string& topology, const std::vector<std::string>& ids, const DocumentPtr& next,
                 const Placement& placement, const Nodes& nodes) {
  std::map<int64_t, std::vector<std::string>> alike;
  for (const std::string& id : ids) {
    if (placement.contains(id)) alike[nodes.at(id).topology(topology)["running"].integer()].push_back(id);
  }
  Json groups = Json::list();
  for (const auto& [running, members] : alike) {
    std::vector<Json> statuses;
    for (const std::string& id : members) statuses.push_back(nodes.at(id).topology(topology));
    const auto& runs = placement.at(members.front()).topologies;
    Json& group = groups.push(foresee(runs.contains(topology) ? runs.at(topology) : nullptr, next, statuses));
    group.set("nodes", members);
    if (running != 0) group.set("running", running);
    if (!next) group.set("withdrawn", true);
  }
  return groups;
}

// Also moves `placement` on, so that the next file is planned against this one's result.
Json plan(Call& call, const std::string& topology, const DocumentPtr& next, const Nodes& nodes,
          Placement& placement) {
  Store& store = call.store();
  const Targets targets = store.targets(topology);
  const Target target = choose_target(topology, targets, call.text("target"));
  const Members members = choose_members(call, topology, target);
  Scope scope = find_scope(topology, targets, target, members, nodes, read_configs(store));
  if (!next) scope.live.insert(scope.live.end(), scope.pinned.begin(), scope.pinned.end());
  if (!next) scope.pinned.clear();
  const DocumentPtr stable = stable_document(store, topology, target);

  Json groups = plan_groups(topology, scope.live, next, placement, nodes);
  Json leaving = plan_groups(topology, scope.leaving, nullptr, placement, nodes);
  for (Json& group : leaving.items()) groups.push(std::move(group));
  Placement after =
      with_document(with_document(placement, scope.live, topology, next), scope.leaving, topology, nullptr);
  std::vector<std::string> obstacles;
  if (next) obstacles = describe_remarks(find_obstacles(*next, nodes, scope.live));
  if (scope.live.empty()) obstacles.push_back("no live node is among " + members.describe());

  Json result =
      Json::object({{"topology", topology},
                    {"target", target.name},
                    {"members", members.describe()},
                    {"changes", difference(stable ? *stable : Document(), next ? *next : Document())},
                    {"groups", groups},
                    {"offline", scope.offline},
                    {"pinned", scope.pinned},
                    {"notes", describe_bystanders(scope)},
                    {"warnings", describe_remarks(crosscheck(placement, after, topology))},
                    {"obstacles", obstacles}});
  if (stable) result.set("stable", target.stable.version);
  const std::vector<int64_t> versions = numbers_in(store, layout::versions(topology));
  result.set("newest", versions.empty() ? 0 : versions.back());
  placement = std::move(after);
  return result;
}

void show(const Call& call, const Json& plan) {
  const std::string& topology = plan["topology"].text();
  const auto name = [&](const Json& version) {
    return version.is_null() ? "nothing" : version_name(topology, version.integer());
  };
  call.say(fmt::format("{}, target {} ({}), compared with {}:", topology, plan["target"].text(),
                       plan["members"].text(), name(plan["stable"])));
  for (const std::string& line : describe_difference(plan["changes"])) call.say("  " + line);
  for (const Json& group : plan["groups"].items()) {
    const std::vector<std::string> ids = group["nodes"].texts();
    call.say("");
    call.say(fmt::format("{} running {}{} ({}):", counted(ids.size(), "node"), name(group["running"]),
                         group.has("withdrawn") ? ", to be withdrawn" : "", some_of(ids)));
    for (const std::string& line : describe_consequences(group)) call.say("  " + line);
  }
  call.say("");
  for (const auto& [key, prefix] :
       {std::pair{"notes", ""}, {"warnings", "warning: "}, {"obstacles", "error: "}}) {
    for (const std::string& line : plan[key].texts()) call.say(prefix + line);
  }
}

int run_plan(Call& call) {
  std::vector<Document> documents;
  documents.reserve(call.operands.size());
  for (const std::string& operand : call.operands) documents.push_back(load_file_or_version(call, operand));
  documents = in_rollout_order(call, std::move(documents));
  Survey survey(call.store());
  if (const auto ids = serving(survey.refresh()); ids.size() <= Survey::kSmallFleet)
    survey.roll_call(ids, 1s);
  const Nodes& nodes = survey.refresh();
  DocumentCache stored(call.store());
  Placement placement = read_placement(stored, nodes);
  Json plans = Json::list();
  bool is_feasible = true;
  for (const Document& document : documents) {
    const DocumentPtr next = call.has("withdraw") ? nullptr : std::make_shared<Document>(document);
    const Json& made = plans.push(plan(call, document.topology.name, next, nodes, placement));
    if (!call.wants_json()) show(call, made);
    is_feasible = is_feasible && made["obstacles"].items().empty();
  }
  call.answer(Json::object({{"feasible", is_feasible}, {"plans", plans}}));
  return is_feasible ? kDone : kRefused;
}

}  // namespace

std::vector<Document> in_rollout_order(Call& call, std::vector<Document> documents) {
  if (documents.size() < 2) return documents;
  std::vector<DocumentPtr> current;
  for (const Document& document : documents) {
    const std::string& name = document.topology.name;
    current.push_back(stable_document(call.store(), name,
                                      choose_target(name, call.store().targets(name), call.text("target"))));
  }
  std::vector<Document> ordered;
  for (const size_t index : rollout_order(documents, current)) ordered.push_back(std::move(documents[index]));
  return ordered;
}

std::vector<Command> plan_commands() {
  std::vector<Flag> flags = scope_flags();
  flags.push_back({"withdraw", "", "Plan to take the topology off its nodes."});
  return {{"plan",
           "FILE...",
           "Show what a file or NAME[@VERSION] would do to each node and its data. Nothing changes.",
           flags,
           {"plan web.json", "plan web@3 --target prod", "plan collector --withdraw"},
           run_plan}};
}

}  // namespace rollway::fleet
