#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shared/base/file.h"
#include "shared/base/time.h"
#include "shared/codec/json_reader.h"
#include "shared/event/growth_limit.h"
#include "shared/interceptors/common/field_ref.h"
#include "shared/interceptors/common/replay_state.h"
#include "shared/interceptors/common/step_states.h"
#include "shared/text/civil_time.h"
#include "shared/text/regex.h"

namespace rollway::interceptors {

// The size limit of a file that an interceptor reads.
constexpr size_t kMaxTableSize = size_t{64} << 20;

// What interceptors know of the machine that they run on.
struct HostInfo {
  std::string host_name;
  std::string plugin_dir;
  // Reads a file that the topology names, within the node's limits. Throws Error.
  std::function<std::string(const std::string& path)> read_file;
  // Makes this node's stable ids differ from another node's.
  std::string node_id;
  // Opens a file that the topology names, for reading, within the node's limits. Throws Error.
  std::function<Fd(const std::string& path)> open_file;
  // Those of the source's earlier versions, if it has any.
  std::shared_ptr<StepStates> states = std::make_shared<StepStates>();
};

// A part of an expression, and its value as JSON or why it has none.
struct ShownValue {
  std::string expression;
  std::string value;
};

// What one interceptor did to one event.
struct Observation {
  std::string_view step;  // "interceptors[2].then[0]"
  std::string_view type;
  // "applied", "skipped", "unmatched", "filtered", "failed", "dropped" or "dead_lettered"; for an `if`,
  // "then" or "else", ahead of the steps in that branch.
  std::string_view result;
  std::string_view reason;  // why it failed
  const Event& before;
  const Event& after;
  std::span<const ShownValue> values;  // that its expressions met
};
using Observer = std::function<void(const Observation&)>;

// The result of running a step on an event.
enum class Result : uint8_t {
  kPass,
  kFilter,
  kUnmatched,  // a pattern found nothing, which is a failure unless `on_error` is `keep`
  kFail,
  kLimit,  // a regex hit its limit
  // Only a chain gives these, by applying `on_error` to one of the three above.
  kDrop,
  kDeadLetter,
};
constexpr size_t kCountedResults = static_cast<size_t>(Result::kLimit) + 1;

// To "redact" is to mask or to remove. This replaces text that a step could not redact in the usual way.
constexpr std::string_view kWithheld = "[withheld]";

// A value that a step redacted while a dead letter was built.
struct Redaction {
  std::string_view text;
  std::string_view replacement;
  uint64_t step = 0;  // the fingerprint of the step that masked it; 0 if it was removed
};

// What the steps so far have done to the current event, beyond what the event itself shows.
struct EventHistory {
  // The event as its source gave it.
  const Event* original = nullptr;
  // Whether a step has redacted any of it.
  bool is_redacted = false;
  // Where `parse_json` put its body, if not among the fields.
  const FieldPath* parsed_target = nullptr;
  // The fields whose text `parse_json` has read and left, without being told to keep it.
  std::vector<const FieldPath*> parsed_fields;
  // The event when its body was last written from its fields, if that gave what the `json` codec would.
  Event as_written;
  // In a replay: the steps that the event has already been through.
  ReplayState replay;
  // Whether a step made it from another event, so that the original cannot stand for it in a dead letter.
  bool is_derived = false;
  // The ids that `uuid` steps gave it, if Context::tracks_ids.
  std::vector<std::string> ids;
};

// An event that a step has made. Without an original in its history, it is its own.
struct MadeEvent {
  Event event;
  size_t step_number = 0;
  EventHistory history;
};

// The state of one batch while it runs through the interceptors. One thread at a time may use it.
class Context : public EventHistory {
 public:
  // What one step has done in this batch.
  struct StepState {
    std::array<uint64_t, kCountedResults> results{};
    const char* reason = nullptr;
    const std::string* pattern = nullptr;
    // For a cacheable step: the fields of the last event that passed, before and after.
    Value fields_in;
    Value fields_out;
  };

  // The last time that a `parse_time` has read. Neighbouring lines often have the same.
  struct LastTime {
    const void* step = nullptr;
    std::string text;
    text::EpochTime time;
    Value written;  // null unless `may_cache`
  };

  // Steps allocate in `arena`. The caller sees to it that what they make lives as long as the batch.
  Context(const Batch& batch, Arena& arena, GrowthLimit& growth, size_t step_count, const Observer& observer)
      : batch(batch), arena(arena), growth(growth), steps(step_count), observer(observer) {
    renew_limits();
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  // Call it before each event.
  void renew_limits() {
    regex_usage_ = {};
    max_footprint_ = arena.footprint() + kMaxEventMemory;
  }

  // Whether the event may allocate more. If not, the running step fails.
  bool has_memory() { return arena.footprint() <= max_footprint_ || growth.refuse(); }

  // FieldRef::set() within the limits on memory. Past them, the running step fails.
  void set(const FieldRef& target, Event& event, Value value) {
    if (!has_memory()) return;
    target.set(event, value, arena);
    if (!target.is_top_level()) growth.charge_copies(target.path(), event.fields, value);
  }

  // `why` is a literal. It is written into events and status, so it must not quote the event.
  Result fail(const char* why) {
    reason = why;
    return Result::kFail;
  }
  Result too_large() { return fail("the result would pass the memory limit"); }
  Result unmatched(const char* why = "nothing in the text matches") {
    reason = why;
    return Result::kUnmatched;
  }
  // `name` lives as long as the interceptor.
  Result hit_limit(const std::string& name) {
    reason = "the pattern hit its limit";
    pattern = &name;
    condition_failure = Result::kLimit;
    return Result::kLimit;
  }

  text::Matcher& matcher() { return matcher_ ? *matcher_ : matcher_.emplace(&regex_usage_); }

  const Batch& batch;
  Arena& arena;
  GrowthLimit& growth;
  // Whether `arena` outlives the event, so that a cacheable step's result may be kept for the next.
  bool may_cache = true;
  // Scratch space, which an interceptor may leave in any state.
  std::string text;
  std::vector<Value> items;
  std::vector<Member> members;
  codec::JsonReader json;
  LastTime last_time;

  // Set by a step that makes further events. They go on from behind that step, last one first, after this
  // event.
  std::vector<MadeEvent> made;
  // Memory of the steps' own, which events in `made` view.
  std::vector<BatchPtr> pinned;
  size_t step_number = 0;  // of the running step, if it makes events
  bool tracks_ids = false;
  bool is_replay = false;
  // Whether steps may read and change what they remember. If not, they let every event pass.
  bool uses_state = false;
  // Whether a step has filtered an event because of an earlier one. That one must be safe before this one
  // counts as safe.
  bool has_held_back = false;
  // If the source is catching up: since when, in milliseconds since 1970, its events may have waited to be
  // read.
  std::optional<int64_t> behind_since;
  // Only with an observer: what the expressions of the running step have met.
  std::vector<ShownValue> shown;
  // Set only while a dead letter is built.
  std::vector<Redaction>* redactions = nullptr;
  // The fingerprint of the running step, if it redacts.
  uint64_t fingerprint = 0;

  // These describe the latest result other than kPass or kFilter.
  const char* reason = nullptr;
  const std::string* pattern = nullptr;
  Result condition_failure = Result::kLimit;  // kLimit or kFail, when a condition has no answer
  size_t failed_step = 0;
  bool failed_at_limit = false;

  std::vector<StepState> steps;
  const Observer& observer;

 private:
  // What the steps may allocate for one event. Each field that is set copies the object around it.
  static constexpr size_t kMaxEventMemory = size_t{48} << 20;

  size_t max_footprint_ = 0;
  text::RegexUsage regex_usage_;
  std::optional<text::Matcher> matcher_;
};

class Chain;
class EventMetric;

// The work of one step. Chain applies its `when` and `on_error`, and counts its results.
// It is immutable but for its state in StepStates, and many threads run it at once. It allocates only in the
// context's arena, and events may point into its members.
class Interceptor {
 public:
  struct Traits {
    // It is cheap whatever the event holds, so it may run on the event loop.
    bool is_light = false;
    // It does not use the body, and within a batch gives equal fields the same result. The chain then runs
    // it once for consecutive events that share their fields.
    bool is_cacheable = false;
    // It runs steps of its own; see branch().
    bool is_branch = false;
    // It only decides whether the event goes on.
    bool is_filter = false;
    // It edits the body and does not replace it, so a parsed body stays parsed.
    bool edits_body = false;
    // It masks or removes.
    bool redacts = false;
    // It does so in fields, which must also take effect in the text that they were parsed from.
    bool redacts_fields = false;
    // It adds to Context::made.
    bool makes_events = false;
    // It remembers earlier events. So it gets a source's batches one at a time, in their order, also across
    // versions.
    bool is_serial = false;
  };

  virtual ~Interceptor() = default;

  // apply(), which fails if it met a limit on memory.
  Result run(Event& event, Context& context) const {
    const Result result = apply(event, context);
    return context.growth.take_refusal() ? context.too_large() : result;
  }

  // Unless it returns kPass, the chain undoes its changes to the event.
  virtual Result apply(Event& event, Context& context) const = 0;
  // For an event that is kept although this step failed: removes all that the step might have redacted.
  virtual void fail_closed(Event&, Context&) const {}
  // For an event that is kept after kFail: does the part of the work that can be done.
  virtual void apply_partially(Event&, Context&) const {}
  // For a dead letter: `text` without what this step would redact if the text were parsed into fields.
  virtual std::string_view redact_unparsed(std::string_view text, Context&) const { return text; }
  // The steps for events that meet `when`, or for the others.
  virtual const Chain* branch(bool) const { return nullptr; }

  // For a serial step: forgets what is too old, and makes the events that report on it. With `reports_all`,
  // it also reports now on what it keeps.
  virtual void expire(Context&, bool /*reports_all*/) const {}
  // When expire() next has work. Any thread may call it at any time.
  virtual std::optional<Instant> next_expiry() const { return std::nullopt; }
  // What it remembers, to tell whether another version's step has taken that over.
  virtual const void* state() const { return nullptr; }
  virtual const EventMetric* metric() const { return nullptr; }

  const Traits& traits() const { return traits_; }

 protected:
  Traits traits_;
};

}  // namespace rollway::interceptors
