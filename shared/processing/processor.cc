#include "shared/processing/processor.h"

#include <map>
#include <tuple>

#include "shared/base/error.h"
#include "shared/processing/chain.h"
#include "shared/processing/selector.h"

namespace rollway {
namespace {

// The step that refused some events, whether for a limit, and why.
using Cause = std::tuple<size_t, bool, std::string_view>;
using Refused = std::map<Cause, std::vector<Event>>;

}  // namespace

struct Processor::Parts {
  Parts(const Json& source, const Surroundings& surroundings) : selector(source["selector"]) {
    Assembly assembly{surroundings, records};
    chain.emplace(source, "interceptors", assembly);
    is_light = chain->is_light();
  }

  // Leaves in the batch the events that passed.
  Refused intercept(Batch& batch, const Observer& observer, Outcome& outcome) const {
    Context context(batch, records.size(), observer);
    Refused refused;
    size_t kept = 0;
    for (const Event& original : batch.events) {
      Event event = original;
      context.original = &original;
      const Verdict verdict = chain->apply(event, context);
      if (verdict == Verdict::kPass) {
        batch.events[kept++] = event;
      } else if (verdict == Verdict::kRefuse) {
        refused[{context.refusing_step, context.pattern != nullptr, context.reason}].push_back(original);
      } else {
        ++(verdict == Verdict::kFilter ? outcome.filtered : outcome.dropped);
      }
    }
    batch.events.resize(kept);
    for (size_t i = 0; i < records.size(); ++i) records[i].add(context.tallies[i]);
    return refused;
  }

  std::deque<StepRecord> records;
  std::optional<Chain> chain;
  Selector selector;
  bool is_light;
};

Processor::Processor(const Json& source, const Surroundings& surroundings)
    : parts_(std::make_shared<Parts>(source, surroundings)) {}

Processor::~Processor() = default;

const std::vector<Processor::Destination>& Processor::channels() const { return parts_->selector.channels(); }

bool Processor::is_light() const { return parts_->is_light; }

Processor::Outcome Processor::run(std::unique_ptr<Batch> batch, const Observer& observer) const {
  Outcome outcome;
  Refused refused;
  if (!parts_->chain->is_empty()) {
    refused = parts_->intercept(*batch, observer, outcome);
    batch->pin(parts_);
  }
  const BatchPtr whole = std::move(batch);
  parts_->selector.route(whole, outcome);
  for (auto& [cause, events] : refused) {
    const auto& [step, hit_limit, reason] = cause;
    const StepRecord& record = parts_->records[step];
    outcome.refusals.push_back({hit_limit ? "regex_limit" : "parse_failed",
                                fmt::format("{} ({}): {}", record.path, record.type, reason),
                                Batch::part_of(whole, std::move(events))});
  }
  return outcome;
}

void Processor::report(Json& status) const {
  for (const StepRecord& record : parts_->records) {
    if (Json step = record.report(); !step.is_null()) status.at("interceptors").push(std::move(step));
  }
}

}  // namespace rollway
