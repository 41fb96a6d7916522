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
struct StepRecord {
  void add(const Context::Tally& tally) const;
  // Nullopt if every event has passed.
  std::optional<status::Step> report() const;

  std::string path;
  std::string type;
  // Identifies the step by its options, in this version of the topology and in others.
  uint64_t fingerprint = 0;
  mutable std::array<std::atomic<uint64_t>, 5> verdicts{};
  mutable std::atomic<const char*> reason = nullptr;
  mutable std::atomic<const std::string*> pattern = nullptr;
};

// What the making of one source's interceptors, nested ones too, has in common.
class BuildContext {
 public:
  const HostInfo& host_info;
  std::deque<StepRecord>& records;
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

  // Gives kPass, kFilter, kDrop or kRefuse.
  Verdict apply(Event& event, Context& context) const;
  void withhold(Event& event, Context& context) const;

  bool is_empty() const { return steps_.empty(); }
  bool is_light() const;
  // Whether any step masks or removes.
  bool hides() const;

 private:
  friend class LetterMaker;

  struct Step {
    Verdict run(Event& event, Context& context) const;
    Verdict run_again(Event& event, Context& context) const;
    void follow_up(const Event& before, Event& event, Context& context) const;
    Verdict settle(Verdict verdict, Event& event, Context& context) const;
    void observe(std::string_view result, const Event& before, const Event& after, const Context& context,
                 std::string_view reason = "") const;

    std::unique_ptr<Interceptor> interceptor;
    std::unique_ptr<Condition> when;
    // kPass, kDrop or kRefuse.
    Verdict on_error;
    FieldPath error_field;
    size_t number;
    const StepRecord* record;
  };

  std::vector<Step> steps_;
};

}  // namespace rollway::interceptors
