#include "controller/commands/rollout/gate.h"

#include <algorithm>

#include "controller/console/output.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::commands {
namespace {

using enum GateResult::Kind;

// A sink that holds events and has had no answer for this long was stuck before the rollout.
constexpr int64_t kLongSilence = 2000;
// Losses count as a jump beyond this share of the events, and twice the share of before.
constexpr double kMinJump = 0.01;
// So many losses need not wait for the end of the bake.
constexpr int64_t kClearLoss = 5;
// The first status may still show the old version's acknowledgements.
constexpr int kMinSamples = 3;

int64_t losses_of(const Json& counters) {
  return counters["dropped"].integer() + counters["dead_lettered"].integer();
}

double share(int64_t part, int64_t whole) {
  return part <= 0 ? 0 : static_cast<double>(part) / static_cast<double>(std::max(part, whole));
}

}  // namespace

Json health_before(const model::NodeReport& node, const std::string& topology, bool is_silent) {
  const Json& status = node.topology(topology);
  // Some event has been waiting since before the recent ones came.
  const bool has_backlog = status["events"]["queued"].integer() > status["recent"]["in"].integer();
  Json stuck = Json::list();
  for (const auto& [name, sink, location] : status["sinks"].members()) {
    const bool is_unanswered = sink["in_flight"].integer() > 0 &&
                               node.status["at"].integer() - sink["last_ack"].integer() > kLongSilence;
    if (sink.has("trouble") || (is_unanswered && has_backlog)) stuck.push(name);
  }
  const Json& window = status["recent"]["in"].integer() > 0 ? status["recent"] : status["events"];
  return Json::object({{"silent", is_silent || !node.is_current},
                       {"started", node.status["started"].integer()},
                       {"crashes", node.status["crashes"].integer()},
                       {"in", status["events"]["in"].integer()},
                       {"lost", losses_of(status["events"])},
                       {"loss_share", share(losses_of(window), window["in"].integer())},
                       {"stuck", stuck}});
}

Gate::Gate(std::string topology, fleet::Rollout rollout, Json before)
    : topology_(std::move(topology)),
      rollout_(std::move(rollout)),
      before_(std::move(before)),
      crashes_(before_["crashes"].integer()),
      started_(before_["started"].integer()) {}

const GateResult& Gate::evaluate(const model::NodeReport* node) {
  if (result_.kind == kFailed) return result_;
  if (node == nullptr || (node->status["stopped"].flag() && (node->is_current || !node->live))) {
    return result_ = {kLeft, "it was stopped"};
  }
  if (!node->live) {
    if (before_["silent"].flag() && !has_answered_) return result_ = {kLeft, "it was gone already"};
    return result_ = {kFailed, "it died, or lost ZooKeeper"};
  }
  if (node->is_current && std::exchange(judged_, node->status_change) != node->status_change) {
    result_ = judge_status(node->status);
  }
  return result_;
}

GateResult Gate::judge_status(const Json& status) {
  const Json& topology = status["topologies"][topology_];
  started_ = status["started"].integer();
  // A node that was silent may have died before the rollout came.
  if (before_["silent"].flag() && !has_answered_) crashes_ = status["crashes"].integer();
  if (status["crashes"].integer() > crashes_) return {kFailed, "it died, and was started again"};
  if (topology["rollout"].text() != rollout_.id || topology["desired"].integer() != rollout_.version.number) {
    return {kLoading, status["problem"].text()};
  }
  has_answered_ = true;
  if (topology["state"].text() == "rejected")
    return {kFailed, "it rejected the version: " + topology["error"].text()};
  if (topology["running"].integer() != rollout_.version.number) return {kLoading};
  if (rollout_.policy.bake == 0ms) return {kPassed};

  const int64_t time = status["at"].integer();
  if (std::exchange(process_, started_) != started_) {
    running_since_ = time;
    samples_ = 0;
    first_ = previous_ = topology;
    stalls_.clear();
  }
  ++samples_;
  follow_sinks(topology, time);
  previous_ = topology;
  return judge_delivery(topology, time);
}

void Gate::follow_sinks(const Json& topology, int64_t time) {
  std::map<std::string, Stall> stalls;
  for (const auto& [name, sink, location] : topology["sinks"].members()) {
    const int64_t local = sink["in_flight"].integer();
    if (!sink.has("trouble") && (local == 0 || sink["out"] != previous_["sinks"][name]["out"])) continue;
    stalls[name] = {
        stalls_.contains(name) ? stalls_.at(name).since : time,
        sink.has("trouble") ? sink["trouble"].text() : console::counted(local, "event") + " unacknowledged"};
  }
  stalls_ = std::move(stalls);
}

GateResult Gate::judge_delivery(const Json& topology, int64_t time) {
  const bool is_baked = time - running_since_ >= rollout_.policy.bake.count() && samples_ >= kMinSamples;
  if (std::string jump = jump_in_losses(topology, is_baked); !jump.empty()) return {kFailed, std::move(jump)};
  std::string waiting;
  for (const auto& [sink, stall] : stalls_) {
    if (is_excused(sink, topology)) continue;
    if (time - stall.since >= rollout_.policy.stall_limit.count()) {
      return {kFailed, fmt::format("sinks.{} has not delivered for {}: {}", sink,
                                   format_duration(rollout_.policy.stall_limit), stall.how)};
    }
    waiting = fmt::format("sinks.{}: {}", sink, stall.how);
  }
  if (result_.kind == kPassed) return {kPassed, doubts(topology), !waiting.empty()};
  if (!is_baked || !waiting.empty()) return {kBaking, waiting};
  return {kPassed, doubts(topology)};
}

// It was stuck before, or it may be one that was, under a new name.
bool Gate::is_excused(const std::string& sink, const Json& topology) const {
  const std::vector<std::string> added = topology["reload"]["added"].texts();
  const bool is_new = std::find(added.begin(), added.end(), "sinks." + sink) != added.end();
  const std::vector<std::string> stuck = before_["stuck"].texts();
  return std::any_of(stuck.begin(), stuck.end(), [&](const std::string& old) {
    return old == sink || (is_new && !topology["sinks"].has(old));
  });
}

std::string Gate::jump_in_losses(const Json& topology, bool is_baked) const {
  const bool is_same_process = process_ == before_["started"].integer();
  const int64_t lost = losses_of(topology["events"]) - (is_same_process ? before_["lost"].integer() : 0);
  const int64_t in = topology["events"]["in"].integer() - (is_same_process ? before_["in"].integer() : 0);
  const double usual = before_["loss_share"].real();
  // What the old version was about to lose is still being counted as the new one starts.
  const bool is_time = is_baked || (usual == 0 && lost >= kClearLoss);
  if (!is_time || share(lost, in) <= std::max(kMinJump, 2 * usual)) return "";
  std::vector<std::string> reasons;
  for (const char* kind : {"dropped", "dead_lettered"}) {
    for (const JsonMember& reason : topology[kind].members()) reasons.push_back(reason.key);
  }
  return fmt::format("{} of {} were dropped or became dead letters ({}), against {:.1f}% before", lost,
                     console::counted(std::max(in, lost), "event"), join(reasons, ", "), 100 * usual);
}

std::string Gate::doubts(const Json& topology) const {
  for (const auto& [sink, stall] : stalls_) {
    if (is_excused(sink, topology)) return fmt::format("sinks.{} was failing before, and still is", sink);
  }
  for (const auto& [name, source, location] : topology["sources"].members()) {
    if (source.has("trouble"))
      return fmt::format("sources.{} has trouble: {}", name, source["trouble"].text());
  }
  if (topology["events"]["out"] != first_["events"]["out"]) return "";
  return topology["events"]["in"] == first_["events"]["in"] ? "it was idle"
                                                            : "it delivered none of what it read";
}

}  // namespace rollway::commands
