#include "controller/commands/rollout/driver.h"

#include <algorithm>

#include "controller/commands/rollout/waves.h"
#include "controller/commands/versions/commands.h"
#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/rollout/convergence.h"
#include "controller/model/rollout/transitions.h"
#include "shared/base/units.h"

namespace rollway::commands {
namespace {

using enum GateResult::Kind;

// A large wave answers at the pace that the fleet's budget for status writes allows.
Millis status_timeout(size_t nodes) { return 2s + nodes * 6ms; }

}  // namespace

Driver::Driver(console::Call& call, model::NodeWatcher& watcher, model::TopologyLock& lock,
               std::string topology, fleet::Target target)
    : store_(call.store()),
      watcher_(watcher),
      lock_(lock),
      progress_(call),
      topology_(std::move(topology)),
      target_(std::move(target)),
      rollout_(*target_.rollout) {}

Outcome Driver::run() {
  for (const auto& [id, config] : model::read_configs(store_)) {
    if (!config.contains(topology_) || config.at(topology_).rollout != rollout_.id) continue;
    gates_.try_emplace(id, topology_, rollout_, config.at(topology_).before);
    wave_.push_back(id);
  }
  if (!wave_.empty())
    progress_.say(fmt::format("wave {}: touched before: {}", ++waves_, console::some_of(wave_)));
  total_ = scope().live.size();
  for (;;) {
    const uint64_t seen = store_.client.changes();
    if (std::optional<Outcome> ended = step()) return std::move(*ended);
    watcher_.wait(seen);
  }
}

std::optional<Outcome> Driver::step() {
  if (!reload_target()) {
    const Json& last = target_.last;
    if (last.is_null() || target_.rollout) return outcome("overtaken", "its record was changed or lost");
    return outcome("overtaken", fmt::format("{} {}", last["author"].text(), describe_entry(topology_, last)));
  }
  if (console::was_interrupted()) return outcome("interrupted");
  lock_.keep();

  const model::Nodes& nodes = watcher_.refresh();
  exclude_pinned_nodes(nodes);
  std::vector<std::string> observed;
  for (auto& [id, gate] : gates_) {
    const int64_t started = gate.started();
    const GateResult& result = gate.evaluate(nodes.contains(id) ? &nodes.at(id) : nullptr);
    if (gate.started() != started) last_restart_ = now();
    if (result.kind == kFailed) return fail(fmt::format("{}: {}", id, result.reason));
    if (result.kind == kLoading || result.kind == kBaking || result.is_in_doubt) observed.push_back(id);
  }
  const std::string waiting = describe_waiting();
  if (waiting.empty()) return advance();
  if (since(std::max(wave_start_, last_restart_)) > rollout_.policy.bake + rollout_.policy.timeout) {
    return fail(fmt::format("the wave did not pass within {}: {}", format_duration(rollout_.policy.timeout),
                            waiting));
  }
  if (rollout_.policy.bake > 0ms) watcher_.observe_at_least(observed);
  progress_.show(nodes_with(kPassed).size(), total_, fmt::format("wave {}: {}", waves_, waiting));
  return std::nullopt;
}

bool Driver::reload_target() {
  const fleet::Targets targets = store_.targets(topology_);
  const fleet::Target* const stored = targets.find(target_.name);
  target_ = stored != nullptr ? *stored : fleet::Target{target_.name};
  return target_.rollout && target_.rollout->driver == rollout_.driver;
}

// A status may still show a pin that has been lifted, so the config decides.
void Driver::exclude_pinned_nodes(const model::Nodes& nodes) {
  const auto seems_pinned = [&](const auto& gate) {
    return nodes.contains(gate.first) && nodes.at(gate.first).topology(topology_)["pinned"].flag();
  };
  if (std::none_of(gates_.begin(), gates_.end(), seems_pinned)) return;
  const std::map<std::string, fleet::Config> configs = model::read_configs(store_);
  std::erase_if(gates_, [&](const auto& gate) {
    const fleet::Assignment* const entry = model::entry_of(configs, gate.first, topology_);
    return entry != nullptr && entry->is_pinned;
  });
}

std::optional<Outcome> Driver::advance() {
  close_wave();
  std::vector<std::string> untouched = scope().live;
  total_ = untouched.size();
  std::erase_if(untouched, [this](const std::string& id) { return gates_.contains(id); });
  if (untouched.empty()) return succeed();
  const size_t size = wave_size(rollout_.policy, nodes_with(kPassed).size(), total_);
  // The choice rests on who is busy, and the baseline must be of now. One node with no bake needs neither.
  const bool is_small = untouched.size() <= model::NodeWatcher::kSmallFleet;
  const bool is_foregone = total_ == 1 && rollout_.policy.bake == 0ms;
  std::vector<std::string> silent;
  if (is_small && !is_foregone) silent = watcher_.request_status(untouched, status_timeout(untouched.size()));
  const model::Nodes& nodes = watcher_.refresh();
  std::erase_if(untouched,
                [&](const std::string& id) { return !nodes.contains(id) || !nodes.at(id).is_serving(); });
  wave_ = choose_wave(untouched, size, nodes, topology_);
  if (wave_.empty()) return std::nullopt;
  if (!is_small && rollout_.policy.bake > 0ms)
    silent = watcher_.request_status(wave_, status_timeout(wave_.size()));
  start_wave({silent.begin(), silent.end()});
  watcher_.observe(rollout_.policy.bake > 0ms ? wave_ : std::vector<std::string>());
  return std::nullopt;
}

void Driver::start_wave(const std::set<std::string>& silent) {
  const fleet::Targets targets = store_.targets(topology_);
  const model::Nodes& nodes = watcher_.refresh();
  std::map<std::string, Json> befores;
  const auto assign = [&](const std::string& id, fleet::Config& config) {
    befores.erase(id);
    if (!nodes.contains(id)) return;
    const model::NodeReport& node = nodes.at(id);
    if (config.contains(topology_) && config.at(topology_).is_pinned &&
        targets.owner(node.identity) != nullptr)
      return;
    befores[id] = health_before(node, topology_, silent.contains(id));
    config[topology_] = {rollout_.version, target_.name, rollout_.id, false, befores[id]};
  };
  const zookeeper::Operation guard{zookeeper::Operation::Kind::kCheck,
                                   fleet::layout::target(topology_, target_.name), *target_.revision};
  if (!model::edit_configs(store_, wave_, assign, guard)) return wave_.clear();
  for (auto& [id, before] : befores) gates_.try_emplace(id, topology_, rollout_, std::move(before));
  wave_start_ = now();
  const bool is_canary =
      !rollout_.policy.all_at_once && rollout_.policy.canaries > 0 && nodes_with(kPassed).empty();
  progress_.say(
      fmt::format("wave {}{}: {}", ++waves_, is_canary ? " (canary)" : "", console::some_of(wave_)));
}

void Driver::close_wave() {
  std::map<std::string, std::vector<std::string>> messages;
  size_t passed = 0;
  for (const std::string& id : std::exchange(wave_, {})) {
    if (!gates_.contains(id)) continue;
    const GateResult& result = gates_.at(id).result();
    passed += result.kind == kPassed ? 1 : 0;
    if (result.reason.empty()) continue;
    messages[(result.kind == kPassed ? "unproven, as " : "left out, as ") + result.reason].push_back(id);
  }
  for (const auto& [remark, ids] : messages)
    progress_.say(fmt::format("  {}: {}", remark, console::some_of(ids)));
  if (passed == 0) return;
  progress_.say(fmt::format("wave {} passed in {}: {} of {} done", waves_,
                            format_duration(since(wave_start_)), nodes_with(kPassed).size(),
                            console::counted(total_, "node")));
}

std::vector<std::string> Driver::nodes_with(GateResult::Kind kind) const {
  std::vector<std::string> ids;
  for (const auto& [id, gate] : gates_) {
    if (gate.result().kind == kind) ids.push_back(id);
  }
  return ids;
}

std::string Driver::describe_waiting() const {
  const std::vector<std::string> loading = nodes_with(kLoading);
  const std::vector<std::string> waiting = loading.empty() ? nodes_with(kBaking) : loading;
  if (waiting.empty()) return "";
  for (const std::string& id : waiting) {
    const std::string& reason = gates_.at(id).result().reason;
    if (!reason.empty()) return fmt::format("{}: {}", id, reason);
  }
  return loading.empty() ? "baking " + console::some_of(waiting)
                         : "waiting for " + console::some_of(waiting) + " to run it";
}

model::TargetNodes Driver::scope() {
  const fleet::Targets targets = store_.targets(topology_);
  return model::find_target_nodes(topology_, targets, target_, rollout_.members, watcher_.refresh(),
                                  model::read_configs(store_));
}

std::optional<Outcome> Driver::succeed() {
  const size_t passed = nodes_with(kPassed).size();
  // That says nothing against the content.
  if (passed == 0) return fail("no node is left to run it; they were stopped or pinned", "aborted");
  Outcome result = outcome("done");
  fleet::Target next = target_;
  if (!model::save_target(store_, topology_, next, model::complete(next, passed))) return std::nullopt;
  model::clear_rollout(store_, topology_, rollout_);
  for (const std::string& problem :
       model::await_convergence(store_, watcher_, topology_, result.scope.leaving, rollout_.policy.timeout)) {
    progress_.say(problem);
  }
  return result;
}

std::optional<Outcome> Driver::fail(const std::string& reason, const std::string& event) {
  const bool rolls_back = rollout_.policy.auto_rollback;
  fleet::Target next = target_;
  if (!model::save_target(store_, topology_, next,
                          rolls_back ? model::cancel(next, event, reason) : model::halt(next, reason))) {
    return std::nullopt;
  }
  Outcome result = outcome(rolls_back ? "rolled_back" : "halted", reason);
  if (!rolls_back) return result;
  if (!result.nodes.empty()) progress_.say("rolling back " + console::some_of(result.nodes));
  model::clear_rollout(store_, topology_, rollout_);
  for (const std::string& problem :
       model::await_convergence(store_, watcher_, topology_, result.nodes, rollout_.policy.timeout)) {
    progress_.say(problem);
  }
  return result;
}

Outcome Driver::outcome(std::string kind, std::string reason) {
  watcher_.observe({});
  Outcome result{std::move(kind), std::move(reason), {}, {}, scope()};
  for (const auto& [id, gate] : gates_) {
    if (gate.result().kind != kLeft) result.nodes.push_back(id);
    if (gate.result().kind == kPassed && !gate.result().reason.empty())
      result.unproven[id] = gate.result().reason;
  }
  return result;
}

}  // namespace rollway::commands
