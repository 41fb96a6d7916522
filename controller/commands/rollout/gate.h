#pragma once

#include <map>
#include <optional>
#include <string>

#include "controller/model/nodes/node_watcher.h"

namespace rollway::commands {

// What a node's last status says of its health, kept in its config entry so that a resumed rollout still
// knows which faults were there before. `is_silent` is that it did not answer a roll call.
Json health_before(const model::NodeReport& node, const std::string& topology, bool is_silent);

struct GateResult {
  enum class Kind {
    kLoading,  // it has not answered this rollout yet
    kBaking,
    kPassed,
    kLeft,  // a planned stop, or it was gone before the rollout came
    kFailed,
  };

  Kind kind = Kind::kLoading;
  // Why it failed, what holds it up, or why a pass proves little.
  std::string reason;
  // A sink is in doubt, so the node must stay observed.
  bool is_in_doubt = false;
};

// Judges one touched node from its successive statuses. It reads no clock: times are the node's own.
// A node that has passed can still fail.
class Gate {
 public:
  Gate(std::string topology, fleet::Rollout rollout, Json before);

  // `node` is null once its records are gone.
  const GateResult& evaluate(const model::NodeReport* node);
  const GateResult& result() const { return result_; }
  // When the process that it last heard from started. Another process begins the bake again.
  int64_t started() const { return started_; }

 private:
  struct Stall {
    int64_t since;
    std::string how;
  };

  GateResult judge_status(const Json& status);
  GateResult judge_delivery(const Json& topology, int64_t time);
  void follow_sinks(const Json& topology, int64_t time);
  bool is_excused(const std::string& sink, const Json& topology) const;
  std::string jump_in_losses(const Json& topology, bool is_baked) const;
  std::string doubts(const Json& topology) const;

  const std::string topology_;
  const fleet::Rollout rollout_;
  const Json before_;

  int64_t crashes_;
  int64_t started_;
  GateResult result_;
  int64_t judged_ = 0;  // the change of the last status seen
  bool has_answered_ = false;

  // Since the process was first seen to run the version.
  int64_t process_ = 0;
  int64_t running_since_ = 0;
  int samples_ = 0;
  Json first_;
  Json previous_;
  std::map<std::string, Stall> stalls_;
};

}  // namespace rollway::commands
