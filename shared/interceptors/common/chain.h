#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shared/interceptors/common/condition.h"
#include "shared/status/status.h"

namespace rollway::interceptors {

// The options that every interceptor takes.
struct StepOptions : topology::Options {
  enum class OnError { kKeep, kDrop, kDeadLetter };

  std::optional<Json> when = option("when", condition_type(), "Only events that meet this are touched.");
  OnError on_error = option(
      "on_error", Type::choice<OnError>({"keep", "drop", "dead_letter"}), "keep",
      "What happens to an event that this step fails on. `keep` passes it on, and only adds `error_field`.");
  FieldRef error_field =
      option("error_field", field_type(), "@error",
             "The field that says why a kept event failed. One under `@metadata` is not written.");

  void check(const topology::Findings& findings) const {
    if (when) check_condition(*when, "when", findings);
  }
};

// One step's identity, and its counts since its processor was built. Each batch adds its own counts once.
struct StepStats {
  void add(const Context::StepState& state) const;
  // Nullopt if every event has passed.
  std::optional<status::Step> report() const;

  std::string path;
  std::string type;
  // Identifies the step by its options, in this version of the topology and in others.
  uint64_t fingerprint = 0;
  const Interceptor* interceptor = nullptr;
  std::string state_key;  // see BuildContext::state_key()
  mutable std::array<std::atomic<uint64_t>, kCountedResults> results{};
  mutable std::atomic<const char*> reason = nullptr;
  mutable std::atomic<const std::string*> pattern = nullptr;
};

// A list of interceptors, each under its `when` and `on_error`. An event runs through all of them before
// the next starts, which keeps it in cache and lets its fields grow in place.
class Chain {
 public:
  // Consecutive steps, by their places in the list. Batches pass a serial stage one at a time.
  struct Stage {
    size_t begin = 0;
    size_t end = 0;
    bool is_serial = false;
  };

  // `steps` is the value of the option `key`. Throws Error, blamed on an option below that one.
  Chain(const std::vector<Json>& steps, std::string_view key, const BuildContext& build);

  // Gives kPass, kFilter, kDrop or kDeadLetter.
  Result apply(Event& event, Context& context) const { return apply(event, context, {0, steps_.size()}); }
  Result apply(Event& event, Context& context, Stage stage) const;
  // For an event that the step of this number has made: the steps from behind that one to the stage's end.
  Result apply_after(size_t number, Event& event, Context& context, size_t end) const;
  void fail_closed(Event& event, Context& context) const;

  bool is_empty() const { return steps_.empty(); }
  bool is_light() const;
  bool redacts() const { return has_step_that(&Interceptor::Traits::redacts); }
  bool has_step_that(bool Interceptor::Traits::* trait) const;
  // One stage, or a serial one with the costly steps before and after it in stages of their own.
  std::vector<Stage> stages() const;

 private:
  friend class DeadLetterBuilder;

  struct Step {
    bool is_light() const { return interceptor->traits().is_light && (!when || when->is_light()); }
    Result run(Event& event, Context& context) const;
    Result resume(Event& event, Context& context) const;
    void sync_parsed_text(const Event& before, Event& event, Context& context) const;
    Result handle_failure(Result result, bool has_run, Event& event, Context& context) const;
    void observe(std::string_view label, const Event& before, const Event& after, Context& context,
                 std::string_view reason = "") const;

    std::unique_ptr<Interceptor> interceptor;
    std::unique_ptr<Condition> when;
    StepOptions::OnError on_error;
    FieldPath error_field;
    size_t number;  // counts all the steps of the source, nested ones too, in written order
    const StepStats* stats;
  };

  std::vector<Step> steps_;
};

}  // namespace rollway::interceptors
