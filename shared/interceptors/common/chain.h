#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shared/interceptors/common/condition.h"
#include "shared/interceptors/common/interceptor.h"
#include "shared/status/status.h"

namespace rollway::interceptors {

// What one step has done since its processor was made. Each batch adds its tally once.
struct StepStats {
  void add(const Context::StepState& state) const;
  // Nullopt if every event has passed.
  std::optional<status::Step> report() const;

  std::string path;
  std::string type;
  // Identifies the step by its options, in this version of the topology and in others.
  uint64_t fingerprint = 0;
  mutable std::array<std::atomic<uint64_t>, 5> results{};
  mutable std::atomic<const char*> reason = nullptr;
  mutable std::atomic<const std::string*> pattern = nullptr;
};

// What the making of one source's interceptors, nested ones too, has in common.
class BuildContext {
 public:
  const HostInfo& host_info;
  std::deque<StepStats>& all_stats;
  // Of the interceptor being made, with a dot after it.
  std::string path;
};

// The options that every interceptor takes, and their rules.
std::vector<topology::Option> step_options();
void check_step(const Json& options, const topology::Findings& findings);

// A list of interceptors, each under its `when` and `on_error`. An event runs through all of them before
// the next starts, which keeps it in cache and lets its fields grow in place.
class Chain {
 public:
  // From the list at `key` in `owner`. Throws Error, whose message starts with the path from `key` on.
  Chain(const Json& owner, std::string_view key, BuildContext& build);

  // Gives kPass, kFilter, kDrop or kDeadLetter.
  Result apply(Event& event, Context& context) const;
  void fail_closed(Event& event, Context& context) const;

  bool is_empty() const { return steps_.empty(); }
  bool is_light() const;
  // Whether any step masks or removes.
  bool redacts() const;

 private:
  friend class DeadLetterBuilder;

  struct Step {
    Result run(Event& event, Context& context) const;
    Result resume(Event& event, Context& context) const;
    void sync_parsed_text(const Event& before, Event& event, Context& context) const;
    Result handle_failure(Result result, Event& event, Context& context) const;
    void observe(std::string_view label, const Event& before, const Event& after, const Context& context,
                 std::string_view reason = "") const;

    std::unique_ptr<Interceptor> interceptor;
    std::unique_ptr<Condition> when;
    // kPass, kDrop or kDeadLetter.
    Result on_error;
    FieldPath error_field;
    size_t number;
    const StepStats* stats;
  };

  std::vector<Step> steps_;
};

}  // namespace rollway::interceptors
