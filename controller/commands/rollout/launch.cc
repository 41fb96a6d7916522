#include "controller/commands/rollout/launch.h"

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

namespace rollway::fleet {
namespace {

// A rollout under way rides out a longer outage than a command that has changed nothing.
constexpr Millis kRolloutPatience = 60s;
// A command that was killed holds the lock until its session expires.
constexpr Millis kLockPatience = 2 * kCommandSession;

Target read_target(Call& call, const std::string& topology) {
  return choose_target(topology, call.store().targets(topology), call.text("target"));
}

std::string how_to_finish(const std::string& topology, const Target& target) {
  return fmt::format("finish it with rollwayctl rollout {} --target {} --resume, or --abort", topology,
                     target.name);
}

Launched report(Call& call, const std::string& topology, const Target& target, const Edition& edition,
                const Outcome& outcome) {
  const std::string subject = version_name(topology, edition.version);
  const std::string nodes = counted(outcome.scope.live.size(), "node");
  if (outcome.is_success()) {
    call.say(fmt::format(
        "{} {} on {} of the target {}{}", subject, outcome.kind == "done" ? "runs" : "already runs", nodes,
        target.name,
        outcome.unproven.empty() ? "" : fmt::format(", unproven on {}", outcome.unproven.size())));
    for (const std::string& line : describe_bystanders(outcome.scope)) call.say(line);
  } else if (outcome.kind == "rolled_back") {
    call.say(fmt::format("{} was rolled back{}: {}", subject,
                         target.stable ? " to " + version_name(topology, target.stable.version) : "",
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
                            {"version", edition.version},
                            {"outcome", outcome.kind},
                            {"nodes", outcome.nodes},
                            {"offline", outcome.scope.offline},
                            {"pinned", outcome.scope.pinned},
                            {"unproven", Json::object()}});
  if (!outcome.reason.empty()) json.set("reason", outcome.reason);
  for (const auto& [id, why] : outcome.unproven) json.at("unproven").set(id, why);
  return {outcome.is_success(), json};
}

Launched drive(Call& call, Survey& survey, TopologyLock& lock, const std::string& topology,
               const Target& target) {
  catch_interrupts();
  call.store().client.set_patience(std::max(kRolloutPatience, call.duration("connect-timeout", 0ms)));
  try {
    const Outcome outcome = Driver(call, survey, lock, topology, target).run();
    lock.release();
    return report(call, topology, target, target.rollout->edition, outcome);
  } catch (const zk::Unreachable& error) {
    throw zk::Unreachable("{}. The rollout is unfinished: {}", error.what(), how_to_finish(topology, target));
  }
}

Launched take_over(Call& call, TopologyLock& lock, const std::string& topology, Target target) {
  target.rollout->driver = lock.token();
  target.rollout->halted.clear();
  target.rollout->pace = pace_of(call, target.rollout->pace);
  if (!save_target(call.store(), topology, target, {}))
    throw Error("the target {} has just changed; try again", target.name);
  call.say(fmt::format("resuming the rollout of {} to the target {}",
                       version_name(topology, target.rollout->edition.version), target.name));
  Survey survey(call.store());
  return drive(call, survey, lock, topology, target);
}

bool runs_everywhere(const std::string& topology, const Edition& edition, const Scope& scope,
                     const Nodes& nodes) {
  return std::all_of(scope.live.begin(), scope.live.end(), [&](const std::string& id) {
    const NodeReport& node = nodes.at(id);
    return node.is_current && node.topology(topology)["state"].text() == "running" &&
           runs(node, topology, edition);
  });
}

// Throws Error if a node cannot run the document, and warns of trouble with other topologies.
void vet(Call& call, DocumentCache& stored, const Document& document, const Edition& edition, Target& target,
         const Scope& scope, const Nodes& nodes) {
  const std::string& topology = document.topology.name;
  const std::vector<std::string> obstacles = describe_remarks(find_obstacles(document, nodes, scope.live));
  if (!obstacles.empty() && !call.has("force")) {
    const std::string reason = join(obstacles, "; ");
    if (target.stable) save_target(call.store(), topology, target, refusal(edition, reason));
    throw Error("{} cannot run everywhere, so no node was touched: {}",
                version_name(topology, edition.version), reason);
  }
  const Placement before = read_placement(stored, nodes);
  const Placement after = with_document(with_document(before, scope.leaving, topology, nullptr), scope.live,
                                        topology, std::make_shared<Document>(document));
  for (const std::string& warning : describe_remarks(crosscheck(before, after, topology))) call.warn(warning);
}

// A halted rollout gives way to its fix.
void supersede(Store& store, const std::string& topology, Target& target, const Edition& by) {
  const Rollout halted = *target.rollout;
  const Json entry = cancel(target, "superseded", "by " + version_name(topology, by.version));
  if (!save_target(store, topology, target, entry))
    throw Error("the target {} has just changed; try again", target.name);
  clear_rollout(store, topology, halted);
}

}  // namespace

std::vector<Flag> pace_flags() {
  return {{"canary", "N", "How many nodes go first (1)."},
          {"batch", "N|P%", "How many go in each later wave. By default, four times as many as have passed."},
          {"bake", "TIME", "How long a wave must keep delivering (10s)."},
          {"all-at-once", "", "One wave, which passes when it runs the version, unless --bake is given."},
          {"stall-limit", "TIME", "How long a sink may fail to deliver before its node fails (10s)."},
          {"timeout", "TIME", "How long a wave may take beyond its bake (60s)."},
          {"no-auto-rollback", "", "On a failure, halt and leave the nodes as they are."}};
}

Pace pace_of(const Call& call, Pace pace) {
  if (call.has("all-at-once")) {
    if (call.has("canary") || call.has("batch"))
      throw UsageError("--all-at-once cannot go with --canary or --batch");
    pace.all_at_once = true;
    pace.bake = 0ms;
  }
  if (std::string batch = call.text("batch"); call.has("batch")) {
    pace.batch_is_percent = batch.ends_with('%');
    if (pace.batch_is_percent) batch.pop_back();
    pace.batch = parse_number(batch, "--batch", 1);
    if (pace.batch_is_percent && pace.batch > 100) throw UsageError("--batch: {}% is more than all", batch);
  }
  pace.canaries = call.number("canary", pace.canaries);
  pace.bake = call.duration("bake", pace.bake);
  pace.stall_limit = call.duration("stall-limit", pace.stall_limit);
  pace.timeout = call.duration("timeout", pace.timeout);
  if (call.has("no-auto-rollback")) pace.auto_rollback = false;
  return pace;
}

Launched launch(Call& call, DocumentCache& stored, const Document& document, const Edition& edition,
                bool is_repeatable) {
  Store& store = call.store();
  const std::string& topology = document.topology.name;
  const Pace pace = pace_of(call, {});
  Target target = read_target(call, topology);
  const Members members = choose_members(call, topology, target);
  const auto is_same_rollout = [&] {
    return is_repeatable && target.rollout && target.rollout->halted.empty() &&
           target.rollout->edition == edition && target.rollout->members == members;
  };
  const bool was_under_way = is_same_rollout();
  TopologyLock lock(store, topology, target.name, was_under_way ? kLockPatience : 0ms);
  target = read_target(call, topology);
  if (is_same_rollout()) return take_over(call, lock, topology, target);
  if (was_under_way && target.stable != edition) {
    throw Error("another command was rolling {} out, and it did not pass; see rollwayctl history {}",
                version_name(topology, edition.version), topology);
  }
  if (target.rollout && target.rollout->halted.empty()) {
    throw Error("the rollout of {} by {} was interrupted; {}",
                version_name(topology, target.rollout->edition.version), target.rollout->author,
                how_to_finish(topology, target));
  }

  Survey survey(store);
  const Nodes& nodes = survey.refresh();
  const Scope scope =
      find_scope(topology, store.targets(topology), target, members, nodes, read_configs(store));
  if (scope.live.empty()) {
    const std::vector<std::string> others = describe_bystanders(scope);
    throw Error("no live node matches ({}), so nothing was changed; {}", members.describe(),
                others.empty() ? "see rollwayctl status for ids and labels" : join(others, "; "));
  }
  if (!target.rollout && target.stable == edition && target.members == members &&
      runs_everywhere(topology, edition, scope, nodes)) {
    lock.release();
    return report(call, topology, target, edition, {"unchanged", "", {}, {}, scope});
  }
  vet(call, stored, document, edition, target, scope, nodes);
  if (target.rollout) supersede(store, topology, target, edition);

  if (!target.stable) target.members = members;
  target.rollout = Rollout{random_token(8), edition, members, pace, author(), epoch_millis(), lock.token()};
  if (!save_target(store, topology, target, {},
                   {{zk::Operation::Kind::kCheck, layout::version(topology, edition.version)}})) {
    throw Error("the target {} has just changed, so nothing was rolled out; see rollwayctl history {}",
                target.name, topology);
  }
  call.say(fmt::format("rolling out {} to the target {} ({}): {}", version_name(topology, edition.version),
                       target.name, members.describe(), counted(scope.live.size(), "live node")));
  return drive(call, survey, lock, topology, target);
}

Launched resume(Call& call, const std::string& topology) {
  const auto unfinished = [&] {
    Target target = read_target(call, topology);
    if (!target.rollout) throw Error("the target {} of {} has no rollout to resume", target.name, topology);
    return target;
  };
  TopologyLock lock(call.store(), topology, unfinished().name, kLockPatience);
  return take_over(call, lock, topology, unfinished());
}

}  // namespace rollway::fleet
