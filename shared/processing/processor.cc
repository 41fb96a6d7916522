#include "shared/processing/processor.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "shared/base/error.h"
#include "shared/interceptors/common/chain.h"
#include "shared/interceptors/common/letter_maker.h"
#include "shared/processing/selector.h"

namespace rollway::processing {
namespace {

// The step that refused some events, whether for a limit, and why.
using Cause = std::tuple<size_t, bool, std::string_view>;
using Refused = std::map<Cause, std::vector<Event>>;

// Makes the context ready for the next event, and returns that event as the first step gets it.
Event begin_event(const Event& original, bool is_replay, interceptors::Context& context) {
  Event event = original;
  context.original = &original;
  context.has_hidden = false;
  context.parsed_target = nullptr;
  context.parsed_fields.clear();
  if (is_replay) context.progress = interceptors::Progress::take(event, context.arena);
  return event;
}

}  // namespace

struct Processor::Parts {
  Parts(const Json& source, const interceptors::HostInfo& host_info) : selector(source["selector"]) {
    interceptors::BuildContext build{host_info, records};
    chain.emplace(source, "interceptors", build);
    is_light = chain->is_light();
  }

  std::deque<interceptors::StepRecord> records;
  std::optional<interceptors::Chain> chain;
  Selector selector;
  bool is_light;
};

Processor::Processor(const Json& source, const interceptors::HostInfo& host_info)
    : parts_(std::make_shared<Parts>(source, host_info)) {}

Processor::~Processor() = default;

const std::vector<Processor::Destination>& Processor::channels() const { return parts_->selector.channels(); }

bool Processor::is_light() const { return parts_->is_light; }

Processor::Outcome Processor::run(std::unique_ptr<Batch> batch,
                                  const interceptors::Observer& observer) const {
  if (!parts_->chain->is_empty()) return *Run(*this, std::move(batch), observer).advance(Millis::max());
  Outcome outcome;
  parts_->selector.route(std::move(batch), outcome);
  return outcome;
}

Processor::Outcome Processor::set_aside(const BatchPtr& batch, Instant deadline) const {
  // How long past the deadline the masking steps alone may take.
  constexpr Millis kMaskingTime = 3s;
  const interceptors::Chain& chain = *parts_->chain;
  Outcome outcome;
  std::unique_ptr<Batch> letters = Batch::part_of(batch, {});
  letters->pin(parts_);
  const interceptors::Observer none;
  interceptors::Context context(*letters, parts_->records.size(), none);
  for (const Event& given : batch->events) {
    // These letters are replayed, so a record of progress that came with the event must not count.
    Event original = given;
    interceptors::Progress::take(original, context.arena);
    Event event = begin_event(original, false, context);
    if (!chain.hides()) {
      letters->events.push_back(event);
    } else if (const Instant time = now(); time >= deadline) {
      letters->events.push_back(
          interceptors::LetterMaker(chain, context).at_start(time < deadline + kMaskingTime));
    } else if (const interceptors::Verdict verdict = chain.apply(event, context);
               verdict == interceptors::Verdict::kRefuse) {
      letters->events.push_back(interceptors::LetterMaker(chain, context).at_failure(event));
    } else if (verdict == interceptors::Verdict::kPass) {
      letters->events.push_back(interceptors::LetterMaker(chain, context).at_end(event));
    } else {
      ++(verdict == interceptors::Verdict::kFilter ? outcome.filtered : outcome.dropped);
    }
  }
  outcome.refusals.push_back(
      {{"unprocessed", "the node stopped before the interceptors had finished"}, std::move(letters)});
  return outcome;
}

struct Processor::Run::State {
  // Moves the events that pass to the front of the batch. Returns whether it reached the end.
  bool intercept(Millis slice) {
    // A short event that hits no limit is quick, so the clock is read only after many of them.
    constexpr size_t kBytesBetweenLooks = 16 * 1024;
    constexpr size_t kMinWeight = 256;
    const Instant start = now();
    std::vector<Event>& events = batch->events;
    for (size_t weight = 0; next < events.size();) {
      if (weight >= kBytesBetweenLooks || context.pattern != nullptr) {
        context.pattern = nullptr;
        if (since(start) >= slice) return false;
        weight = 0;
      }
      const Event& original = events[next++];
      weight += std::max(original.body.size(), kMinWeight);
      Event event = begin_event(original, is_replay, context);
      const interceptors::Verdict verdict = parts->chain->apply(event, context);
      if (verdict == interceptors::Verdict::kPass) {
        events[kept++] = event;
      } else if (verdict == interceptors::Verdict::kRefuse) {
        refused[{context.refusing_step, context.is_refused_for_limit, context.reason}].push_back(
            interceptors::LetterMaker(*parts->chain, context).at_failure(event));
        weight = kBytesBetweenLooks;
      } else {
        ++(verdict == interceptors::Verdict::kFilter ? outcome.filtered : outcome.dropped);
      }
    }
    return true;
  }

  Outcome finish() {
    for (size_t i = 0; i < parts->records.size(); ++i) parts->records[i].add(context.tallies[i]);
    batch->events.resize(kept);
    batch->pin(parts);
    const BatchPtr whole = std::move(batch);
    parts->selector.route(whole, outcome);
    for (auto& [cause, events] : refused) {
      const auto& [step, hit_limit, reason] = cause;
      const interceptors::StepRecord& record = parts->records[step];
      outcome.refusals.push_back({{hit_limit ? "regex_limit" : "parse_failed",
                                   fmt::format("{} ({}): {}", record.path, record.type, reason)},
                                  Batch::part_of(whole, std::move(events))});
    }
    return std::move(outcome);
  }

  std::shared_ptr<const Parts> parts;
  std::unique_ptr<Batch> batch;
  interceptors::Observer observer;
  bool is_replay;
  interceptors::Context context{*batch, parts->records.size(), observer};
  size_t next = 0;
  size_t kept = 0;
  Refused refused;
  Outcome outcome;
};

Processor::Run::Run(const Processor& processor, std::unique_ptr<Batch> batch, interceptors::Observer observer,
                    bool is_replay)
    : state_(new State{processor.parts_, std::move(batch), std::move(observer), is_replay}) {}

Processor::Run::~Run() = default;

std::optional<Processor::Outcome> Processor::Run::advance(Millis slice) {
  return state_->intercept(slice) ? std::optional(state_->finish()) : std::nullopt;
}

void Processor::report(status::Source& status) const {
  for (const interceptors::StepRecord& record : parts_->records) {
    if (const auto step = record.report()) status.interceptors.push_back(*step);
  }
}

}  // namespace rollway::processing
