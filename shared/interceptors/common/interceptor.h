#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shared/codec/json_reader.h"
#include "shared/event/batch.h"
#include "shared/interceptors/common/field_ref.h"
#include "shared/interceptors/common/replay_state.h"
#include "shared/text/regex.h"
#include "shared/topology/catalog.h"

namespace rollway::interceptors {

// The most that an interceptor reads of a file.
constexpr size_t kMaxTableSize = size_t{64} << 20;

// What interceptors may know of the machine that they run on.
struct HostInfo {
  std::string host_name;
  std::string plugin_dir;
  // Reads a file that the topology names, within the node's limits. Throws Error.
  std::function<std::string(const std::string& path)> read_file;
  // What makes this node's stable ids differ from another's.
  std::string node_id;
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
};
using Observer = std::function<void(const Observation&)>;

// What an interceptor makes of an event.
enum class Result : uint8_t {
  kPass,
  kFilter,
  // A pattern found nothing. That is a failure only where `on_error` asks for more than to keep the event.
  kUnmatched,
  kFail,
  kLimit,
  // What `on_error` makes of the three above. Only a chain, and so an `if`, gives these.
  kDrop,
  kDeadLetter,
};

// What stands in for text that a step was to hide and could not.
constexpr std::string_view kWithheld = "[withheld]";

// A value that a step masked or removed while a dead letter was made.
struct Redaction {
  std::string_view text;
  std::string_view replacement;
  // The fingerprint of the step that masked it, or 0.
  uint64_t step = 0;
};

// One batch's passage through the interceptors. It belongs to one thread.
class Context {
 public:
  // What one step has done in this batch.
  struct StepState {
    // By Result, up to kLimit.
    std::array<uint64_t, 5> results{};
    const char* reason = nullptr;
    const std::string* pattern = nullptr;
    // The last fields that it passed, and what it made of them.
    Value fields_in;
    Value fields_out;
  };

  Context(Batch& batch, size_t step_count, const Observer& observer)
      : batch(batch), arena(batch.arena), steps(step_count), observer(observer) {}

  // A reason is a literal. It is written into events and status, so it never quotes the event.
  Result fail(const char* why) {
    reason = why;
    return Result::kFail;
  }
  Result unmatched(const char* why = "nothing in the text matches") {
    reason = why;
    return Result::kUnmatched;
  }
  // `name` lives as long as the interceptor.
  Result hit_limit(const std::string& name) {
    reason = "the pattern hit its limit";
    pattern = &name;
    return Result::kLimit;
  }

  text::Matcher& matcher() { return matcher_ ? *matcher_ : matcher_.emplace(); }

  Batch& batch;
  Arena& arena;
  // Room to work in, which an interceptor may leave in any state.
  std::string text;
  std::vector<Value> items;
  std::vector<Member> members;
  codec::JsonReader json;

  // The event as its source gave it.
  const Event* original = nullptr;
  // Whether a step has masked or removed any of it.
  bool is_redacted = false;
  // Where `parse_json` put its body, if not among the fields.
  const FieldPath* parsed_target = nullptr;
  // The fields whose text `parse_json` has read and left, without being told to keep it.
  std::vector<const FieldPath*> parsed_fields;
  // What its dead letter has been through, in a replay.
  ReplayState replay;
  // Set while a dead letter is made.
  std::vector<Redaction>* redactions = nullptr;
  // The fingerprint of the step that runs, if it masks or removes.
  uint64_t fingerprint = 0;

  // Of the latest verdict other than kPass or kFilter.
  const char* reason = nullptr;
  const std::string* pattern = nullptr;
  size_t failed_step = 0;
  bool failed_at_limit = false;

  std::vector<StepState> steps;
  const Observer& observer;

 private:
  std::optional<text::Matcher> matcher_;
};

class Chain;

// One step's own work; its `when`, its `on_error` and its counters are the chain's. It never changes once
// made, and many threads run it at once. It allocates only in the context's arena, and events may view
// its members.
class Interceptor {
 public:
  struct Traits {
    // Its work on an event is small whatever the event holds.
    bool is_light = false;
    // It neither reads nor writes the body, and within a batch gives equal fields the same result. The
    // chain then runs it once for each run of events that share their fields.
    bool is_cacheable = false;
    // It runs steps of its own.
    bool is_branch = false;
    // It only decides whether the event goes on.
    bool is_filter = false;
    // It edits the body and does not replace it, so a parsed body stays parsed.
    bool edits_body = false;
    // It masks or removes.
    bool redacts = false;
    // It does so in fields, which must also take effect in a parsed body.
    bool redacts_fields = false;
  };

  virtual ~Interceptor() = default;

  // Whatever it did to the event is undone unless it passes.
  virtual Result apply(Event& event, Context& context) const = 0;
  // Called in place of apply() when `when` does not hold.
  virtual Result otherwise(Event&, Context&) const { return Result::kPass; }
  // Called on an event that goes on although this step failed: removes what the step was to hide.
  virtual void fail_closed(Event&, Context&) const {}
  // Called on an event that goes on although apply() failed: does the part of the work that can be done.
  virtual void apply_partially(Event&, Context&) const {}
  // For a dead letter: `text` without what this step would hide if the text were parsed into fields.
  virtual std::string_view redact_unparsed(std::string_view text, Context&) const { return text; }
  // Of a branch: the steps for events that meet `when`, or for the others.
  virtual const Chain* branch(bool) const { return nullptr; }

  const Traits& traits() const { return traits_; }

 protected:
  Traits traits_;
};

class BuildContext;

// What the registry holds for each interceptor.
struct InterceptorType {
  std::string name;
  std::string help;
  std::vector<topology::Option> options;
  // From normalised options. Throws Error, whose message starts with the option at fault.
  std::unique_ptr<Interceptor> (*make)(const Json& options, BuildContext& build);
  void (*check)(const Json& options, const topology::Findings& findings) = nullptr;
};

template <typename T>
std::unique_ptr<Interceptor> make(const Json& options, BuildContext& build) {
  if constexpr (std::is_constructible_v<T, const Json&>) {
    return std::make_unique<T>(options);
  } else {
    return std::make_unique<T>(options, build);
  }
}

// The `field` of an interceptor that reads text.
inline topology::Option input_option() {
  return {"field", topology::Type::field(), "The field to read, in place of the body."};
}

inline topology::Option keep_original_option() {
  return {"keep_original", topology::Type::flag(), true,
          "Whether the text stays in the event once it has been read."};
}

inline topology::Option preserve_option(bool fallback = false) {
  return {"preserve_existing", topology::Type::flag(), fallback,
          "Whether a value that the event already has stays."};
}

// Runs `attempt`, and reports an Error that it throws against the option `key`.
void check_with(const topology::Findings& findings, std::string_view key,
                const std::function<void()>& attempt);

}  // namespace rollway::interceptors
