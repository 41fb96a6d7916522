#include "controller/commands/rollout/start.h"

#include <algorithm>

#include "controller/commands/rollout/driver.h"
#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/plan/crosscheck.h"
#include "controller/model/rollout/convergence.h"
#include "controller/model/rollout/transitions.h"
#include "controller/model/versions/version_store.h"
#include "shared/base/random.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

// A rollout under way rides out a longer outage than a command that has changed nothing.
constexpr Millis kRolloutConnectTimeout = 60s;
// A command that was killed holds the lock until its session expires.
constexpr Millis kLockTimeout = 2 * console::kCommandSession;

fleet::Target read_target(console::Call& call, const std::string& topology) {
  return model::choose_target(topology, call.store().targets(topology), call.text("target"));
}

std::string how_to_finish(const std::string& topology, const fleet::Target& target) {
  return fmt::format("finish it with rollwayctl rollout {} --target {} --resume, or --abort", topology,
                     target.name);
}

RolloutReport report(console::Call& call, const std::string& topology, const fleet::Target& target,
                     const fleet::VersionRef& version, const Outcome& outcome) {
  const std::string subject = console::version_name(topology, version.number);
  const std::string nodes = console::counted(outcome.scope.live.size(), "node");
  if (outcome.is_success()) {
    call.say(fmt::format(
        "{} {} on {} of the target {}{}", subject, outcome.kind == "done" ? "runs" : "already runs", nodes,
        target.name,
        outcome.unproven.empty() ? "" : fmt::format(", unproven on {}", outcome.unproven.size())));
    for (const std::string& line : model::describe_skipped(outcome.scope)) call.say(line);
  } else if (outcome.kind == "rolled_back") {
    call.say(fmt::format("{} was rolled back{}: {}", subject,
                         target.stable ? " to " + console::version_name(topology, target.stable.number) : "",
                         outcome.reason));
  } else if (outcome.kind == "overtaken") {
    call.say(fmt::format("the rollout of {} was ended from elsewhere: {}", subject, outcome.reason));
  } else {
    call.say(fmt::format("the rollout of {} is {}{}{}", subject, outcome.kind,
                         outcome.reason.empty() ? "" : ": ", outcome.reason));
    call.say(how_to_finish(topology, target));
  }
  Json json = Json::object({{"topology", topology},
                            {"target", target.name},
                            {"version", version.number},
                            {"outcome", outcome.kind},
                            {"nodes", outcome.nodes},
                            {"offline", outcome.scope.offline},
                            {"pinned", outcome.scope.pinned},
                            {"unproven", Json::object()}});
  if (!outcome.reason.empty()) json.set("reason", outcome.reason);
  for (const auto& [id, why] : outcome.unproven) json.at("unproven").set(id, why);
  return {outcome.is_success(), json};
}

RolloutReport drive(console::Call& call, model::NodeWatcher& watcher, model::TopologyLock& lock,
                    const std::string& topology, const fleet::Target& target) {
  console::catch_interrupts();
  call.store().client.set_connect_timeout(
      std::max(kRolloutConnectTimeout, call.duration("connect-timeout", 0ms)));
  try {
    const Outcome outcome = Driver(call, watcher, lock, topology, target).run();
    lock.release();
    return report(call, topology, target, target.rollout->version, outcome);
  } catch (const Unreachable& error) {
    throw Unreachable("{}. The rollout is unfinished: {}", error.what(), how_to_finish(topology, target));
  }
}

RolloutReport take_over(console::Call& call, model::TopologyLock& lock, const std::string& topology,
                        fleet::Target target) {
  target.rollout->driver = lock.token();
  target.rollout->halted.clear();
  target.rollout->policy = policy_of(call, target.rollout->policy);
  if (!model::save_target(call.store(), topology, target, {}))
    throw Error("the target {} has just changed; try again", target.name);
  call.say(fmt::format("resuming the rollout of {} to the target {}",
                       console::version_name(topology, target.rollout->version.number), target.name));
  model::NodeWatcher watcher(call.store());
  return drive(call, watcher, lock, topology, target);
}

bool runs_everywhere(const std::string& topology, const fleet::VersionRef& version,
                     const model::TargetNodes& scope, const model::Nodes& nodes) {
  return std::all_of(scope.live.begin(), scope.live.end(), [&](const std::string& id) {
    const model::NodeReport& node = nodes.at(id);
    return node.is_current && node.topology(topology)["state"].text() == "running" &&
           model::runs(node, topology, version);
  });
}

// Throws Error if a node cannot run the document, and warns of trouble with other topologies.
void check_fleet(console::Call& call, model::DocumentCache& stored, const model::Document& document,
                 const fleet::VersionRef& version, fleet::Target& target, const model::TargetNodes& scope,
                 const model::Nodes& nodes) {
  const std::string& topology = document.topology.name;
  const std::vector<std::string> obstacles =
      model::describe_messages(model::check_compatibility(document, nodes, scope.live));
  if (!obstacles.empty() && !call.has("force")) {
    const std::string reason = join(obstacles, "; ");
    if (target.stable) model::save_target(call.store(), topology, target, model::refusal(version, reason));
    throw Error("{} cannot run everywhere, so no node was touched: {}",
                console::version_name(topology, version.number), reason);
  }
  const model::Placement before = model::read_placement(stored, nodes);
  const model::Placement after =
      model::with_document(model::with_document(before, scope.leaving, topology, nullptr), scope.live,
                           topology, std::make_shared<model::Document>(document));
  for (const std::string& warning : model::describe_messages(model::crosscheck(before, after, topology)))
    call.warn(warning);
}

// A halted rollout gives way to its fix.
void supersede(fleet::Store& store, const std::string& topology, fleet::Target& target,
               const fleet::VersionRef& by) {
  const fleet::Rollout halted = *target.rollout;
  const Json entry = model::cancel(target, "superseded", "by " + console::version_name(topology, by.number));
  if (!model::save_target(store, topology, target, entry))
    throw Error("the target {} has just changed; try again", target.name);
  model::clear_rollout(store, topology, halted);
}

}  // namespace

std::vector<console::Flag> policy_flags() {
  return {{"canary", "N", "How many nodes go first (1)."},
          {"batch", "N|P%", "How many go in each later wave. By default, four times as many as have passed."},
          {"bake", "TIME", "How long a wave must keep delivering (10s)."},
          {"all-at-once", "", "One wave, which passes when it runs the version, unless --bake is given."},
          {"stall-limit", "TIME", "How long a sink may fail to deliver before its node fails (10s)."},
          {"timeout", "TIME", "How long a wave may take beyond its bake (60s)."},
          {"no-auto-rollback", "", "On a failure, halt and leave the nodes as they are."}};
}

fleet::RolloutPolicy policy_of(const console::Call& call, fleet::RolloutPolicy policy) {
  if (call.has("all-at-once")) {
    if (call.has("canary") || call.has("batch"))
      throw UsageError("--all-at-once cannot go with --canary or --batch");
    policy.all_at_once = true;
    policy.bake = 0ms;
  }
  if (std::string batch = call.text("batch"); call.has("batch")) {
    policy.batch_is_percent = batch.ends_with('%');
    if (policy.batch_is_percent) batch.pop_back();
    policy.batch = console::parse_number(batch, "--batch", 1);
    if (policy.batch_is_percent && policy.batch > 100)
      throw UsageError("--batch: {}% is more than all", batch);
  }
  policy.canaries = call.number("canary", policy.canaries);
  policy.bake = call.duration("bake", policy.bake);
  policy.stall_limit = call.duration("stall-limit", policy.stall_limit);
  policy.timeout = call.duration("timeout", policy.timeout);
  if (call.has("no-auto-rollback")) policy.auto_rollback = false;
  return policy;
}

RolloutReport start_rollout(console::Call& call, model::DocumentCache& stored,
                            const model::Document& document, const fleet::VersionRef& version,
                            bool is_repeatable) {
  fleet::Store& store = call.store();
  const std::string& topology = document.topology.name;
  const fleet::RolloutPolicy policy = policy_of(call, {});
  fleet::Target target = read_target(call, topology);
  const fleet::Members members = model::choose_members(call, topology, target);
  const auto is_same_rollout = [&] {
    return is_repeatable && target.rollout && target.rollout->halted.empty() &&
           target.rollout->version == version && target.rollout->members == members;
  };
  const bool was_under_way = is_same_rollout();
  model::TopologyLock lock(store, topology, target.name, was_under_way ? kLockTimeout : 0ms);
  target = read_target(call, topology);
  if (is_same_rollout()) return take_over(call, lock, topology, target);
  if (was_under_way && target.stable != version) {
    throw Error("another command was rolling {} out, and it did not pass; see rollwayctl history {}",
                console::version_name(topology, version.number), topology);
  }
  if (target.rollout && target.rollout->halted.empty()) {
    throw Error("the rollout of {} by {} was interrupted; {}",
                console::version_name(topology, target.rollout->version.number), target.rollout->author,
                how_to_finish(topology, target));
  }

  model::NodeWatcher watcher(store);
  const model::Nodes& nodes = watcher.refresh();
  const model::TargetNodes scope = model::find_target_nodes(topology, store.targets(topology), target,
                                                            members, nodes, model::read_configs(store));
  if (scope.live.empty()) {
    const std::vector<std::string> others = model::describe_skipped(scope);
    throw Error("no live node matches ({}), so nothing was changed; {}", members.describe(),
                others.empty() ? "see rollwayctl status for ids and labels" : join(others, "; "));
  }
  if (!target.rollout && target.stable == version && target.members == members &&
      runs_everywhere(topology, version, scope, nodes)) {
    lock.release();
    return report(call, topology, target, version, {"unchanged", "", {}, {}, scope});
  }
  check_fleet(call, stored, document, version, target, scope, nodes);
  if (target.rollout) supersede(store, topology, target, version);

  if (!target.stable) target.members = members;
  target.rollout = fleet::Rollout{random_token(8),   version,        members,     policy,
                                  console::author(), epoch_millis(), lock.token()};
  if (!model::save_target(
          store, topology, target, {},
          {{zookeeper::Operation::Kind::kCheck, fleet::layout::version(topology, version.number)}})) {
    throw Error("the target {} has just changed, so nothing was rolled out; see rollwayctl history {}",
                target.name, topology);
  }
  call.say(fmt::format("rolling out {} to the target {} ({}): {}",
                       console::version_name(topology, version.number), target.name, members.describe(),
                       console::counted(scope.live.size(), "live node")));
  return drive(call, watcher, lock, topology, target);
}

RolloutReport resume_rollout(console::Call& call, const std::string& topology) {
  const auto unfinished = [&] {
    fleet::Target target = read_target(call, topology);
    if (!target.rollout) throw Error("the target {} of {} has no rollout to resume", target.name, topology);
    return target;
  };
  model::TopologyLock lock(call.store(), topology, unfinished().name, kLockTimeout);
  return take_over(call, lock, topology, unfinished());
}

}  // namespace rollway::commands
