#include "shared/processing/processor.h"

#include <algorithm>
#include <ctime>
#include <map>
#include <tuple>

#include "shared/interceptors/common/dead_letter_builder.h"
#include "shared/processing/debug_lines.h"
#include "shared/processing/event_arena.h"
#include "shared/processing/selector.h"
#include "shared/topology/topology.h"

namespace rollway::processing {
namespace {

using interceptors::Chain, interceptors::EventHistory, interceptors::Interceptor, interceptors::MadeEvent;
using interceptors::Context, interceptors::DeadLetterBuilder, interceptors::Observer;
using interceptors::ReplayState, interceptors::Result, interceptors::StepStats;

// Steps allocate in a batch's own arena until they have added this much, and then in an EventArena. That
// costs a copy of each result, which the batches of an agent are too small to gain from.
constexpr size_t kMaxDirectGrowth = size_t{2} << 20;

// The step that rejected some events, whether it hit a limit, and its reason.
using Cause = std::tuple<size_t, bool, std::string_view>;

// Makes the context ready for the next event, and returns that event as the first step gets it.
Event begin_event(const Event& original, bool is_replay, Context& context) {
  Event event = original;
  context.renew_limits();
  context.original = &original;
  context.is_redacted = false;
  context.parsed_target = nullptr;
  context.parsed_fields.clear();
  context.as_written = {};
  context.is_derived = false;
  context.ids.clear();
  if (is_replay) context.replay = ReplayState::take(event, context.arena);
  return event;
}

// Takes the events that steps have made through the rest of the stage, and gives each result to `finish`.
void run_made_events(const Chain& chain, size_t end, Context& context, const auto& finish) {
  while (!context.made.empty()) {
    MadeEvent made = std::move(context.made.back());
    context.made.pop_back();
    const Event original = made.event;
    static_cast<EventHistory&>(context) = std::move(made.history);
    if (context.original == nullptr) {
      context.original = &original;
      context.renew_limits();
    }
    // What this event makes in turn may point to `original`, so it goes first.
    std::vector<MadeEvent> others = std::exchange(context.made, {});
    finish(made.event, chain.apply_after(made.step_number, made.event, context, end));
    run_made_events(chain, end, context, finish);
    context.made = std::move(others);
  }
}

bool is_unchanged(const Event& event, const Event& before) {
  return before.has_body() && event.body.data() == before.body.data() &&
         event.body.size() == before.body.size() && event.fields.same_as(before.fields);
}

// Changes every few milliseconds, and costs far less to read than now().
int64_t clock_tick() {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

struct Processor::Impl {
  Impl(const topology::SourceWiring& source, const interceptors::HostInfo& host_info)
      : chain(source.interceptors, "interceptors", {host_info, all_stats}), selector(*source.selector) {}

  std::deque<StepStats> all_stats;
  interceptors::Chain chain;
  Selector selector;
  bool is_light = chain.is_light() && selector.is_light();
  bool makes_events = chain.has_step_that(&Interceptor::Traits::makes_events);
  bool is_serial = chain.has_step_that(&Interceptor::Traits::is_serial);
  std::vector<Chain::Stage> stages = chain.stages();
};

Processor::Processor(const Json& source, const interceptors::HostInfo& host_info)
    : impl_(std::make_shared<Impl>(topology::read_options<topology::SourceWiring>(source), host_info)) {}

const std::vector<Processor::Destination>& Processor::channels() const { return impl_->selector.channels(); }

bool Processor::is_light() const { return impl_->is_light; }

bool Processor::has_serial_stage() const { return impl_->is_serial; }

std::optional<Instant> Processor::next_expiry() const {
  std::optional<Instant> first;
  for (const StepStats& stats : impl_->all_stats) {
    if (const std::optional<Instant> time = stats.interceptor->next_expiry())
      first = std::min(*time, first.value_or(*time));
  }
  return first;
}

std::vector<const void*> Processor::states() const {
  std::vector<const void*> states;
  for (const StepStats& stats : impl_->all_stats) {
    if (const void* state = stats.interceptor->state()) states.push_back(state);
  }
  return states;
}

std::vector<const interceptors::EventMetric*> Processor::metrics() const {
  std::vector<const interceptors::EventMetric*> metrics;
  for (const StepStats& stats : impl_->all_stats) {
    const interceptors::EventMetric* metric = stats.interceptor->metric();
    if (metric != nullptr && std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
  }
  return metrics;
}

Processor::Outcome Processor::run(std::unique_ptr<Batch> batch, const Observer& observer) const {
  return run(std::move(batch), RunSettings{observer});
}

Processor::Outcome Processor::run(std::unique_ptr<Batch> batch, RunSettings settings) const {
  if (impl_->chain.is_empty()) {
    Outcome outcome;
    impl_->selector.route(std::move(batch), outcome, settings.observer);
    return outcome;
  }
  Run run(*this, std::move(batch), std::move(settings));
  std::optional<Outcome> outcome;
  while (!outcome) outcome = run.advance(Millis::max());
  return std::move(*outcome);
}

Processor::Outcome Processor::make_dead_letters(const BatchPtr& batch, Instant deadline) const {
  // How long past the deadline the masking steps alone may take.
  constexpr Millis kMaskingTime = 3s;
  const interceptors::Chain& chain = impl_->chain;
  Outcome outcome;
  std::unique_ptr<Batch> letters = Batch::part_of(batch, {});
  letters->pin(impl_);
  const Observer none;
  GrowthLimit growth;
  Context context(*letters, letters->arena, growth, impl_->all_stats.size(), none);
  context.tracks_ids = impl_->makes_events;
  const auto finish = [&](const Event& event, Result result) {
    if (result == Result::kDeadLetter) {
      letters->events.push_back(DeadLetterBuilder(chain, context).at_failure(event));
    } else if (result == Result::kPass) {
      letters->events.push_back(DeadLetterBuilder(chain, context).at_end(event));
    } else {
      ++(result == Result::kFilter ? outcome.filtered : outcome.dropped);
    }
  };
  for (const Event& given : batch->events) {
    // These letters are replayed, so remove any replay state that came from the source.
    Event original = given;
    ReplayState::take(original, context.arena);
    Event event = begin_event(original, false, context);
    if (!chain.redacts()) {
      letters->events.push_back(event);
    } else if (const Instant time = now(); time >= deadline) {
      letters->events.push_back(DeadLetterBuilder(chain, context).at_start(time < deadline + kMaskingTime));
    } else {
      finish(event, chain.apply(event, context));
      run_made_events(chain, impl_->stages.back().end, context, finish);
    }
  }
  outcome.rejections.push_back(
      {{"unprocessed", "the node stopped before the interceptors had finished"}, std::move(letters)});
  return outcome;
}

struct Processor::Run::State {
  // What an event takes along from one stage to the next.
  struct Carried {
    EventHistory history;
    Event original;
    bool is_as_written = false;
  };

  const Chain::Stage& stage() const { return stages[stage_index]; }
  bool is_last_stage() const { return stage_index + 1 == stages.size(); }

  void set_up_context() {
    context->tracks_ids = impl->makes_events;
    context->is_replay = settings.is_replay;
    context->uses_state = uses_state;
    context->behind_since = settings.behind_since;
  }

  void expire() {
    for (size_t number = 0; number < impl->all_stats.size(); ++number) {
      const Interceptor& step = *impl->all_stats[number].interceptor;
      context->step_number = number;
      step.expire(*context, settings.is_last && std::ranges::count(settings.kept_states, step.state()) == 0);
      finish_made_events();
    }
    if (event_arena) event_arena->clear();
  }

  // Takes the events through the current stage. Returns whether it reached their end.
  bool intercept(Millis slice) {
    // Most events are quick, so the exact clock is read only after many, or when the coarse one shows that
    // they were slow.
    constexpr size_t kBytesPerClockCheck = 16 * 1024;
    constexpr size_t kMinWeight = 256;
    const Instant start = now();
    int64_t tick = clock_tick();
    std::vector<Event>& events = batch->events;
    if (stage().is_serial && !std::exchange(has_expired, true)) expire();
    for (size_t weight = 0; next < events.size();) {
      if (weight >= kBytesPerClockCheck) {
        if (since(start) >= slice) return false;
        weight = 0;
      }
      weight += std::max(events[next].body.size(), kMinWeight);
      intercept(next++);
      const int64_t last_tick = std::exchange(tick, clock_tick());
      if (std::exchange(context->pattern, nullptr) != nullptr || tick != last_tick)
        weight = kBytesPerClockCheck;
      // An observer may keep what it is shown.
      if (!event_arena && batch->arena.footprint() > max_footprint && !settings.observer) use_event_arena();
    }
    return true;
  }

  void intercept(size_t index) {
    const Event& given = batch->events[index];
    Event event = stage_index == 0 ? begin_event(given, settings.is_replay, *context)
                                   : resume_event(given, carried[index]);
    finish_event(event, impl->chain.apply(event, *context, stage()));
    if (!context->made.empty()) finish_made_events();
    if (event_arena) event_arena->clear();
  }

  Event resume_event(const Event& event, Carried& from) {
    context->renew_limits();
    static_cast<EventHistory&>(*context) = std::move(from.history);
    context->original = &from.original;
    context->as_written = from.is_as_written ? event : Event();
    return event;
  }

  void finish_made_events() {
    run_made_events(impl->chain, stage().end, *context,
                    [this](const Event& event, Result result) { finish_event(event, result); });
  }

  [[gnu::always_inline]] void finish_event(const Event& event, Result result) {
    if (result == Result::kPass && !is_last_stage()) {
      passed.push_back(keep(event));
      next_carried.push_back({*context, keep(*context->original), is_unchanged(event, context->as_written)});
    } else if (result == Result::kPass) {
      has_json_bodies = has_json_bodies && is_unchanged(event, context->as_written);
      // In place, unless there may be more results than events.
      (impl->makes_events ? passed.emplace_back() : batch->events[kept++]) = keep(event);
    } else if (result == Result::kDeadLetter) {
      rejected[{context->failed_step, context->failed_at_limit, context->reason}].push_back(
          keep(DeadLetterBuilder(impl->chain, *context).at_failure(event)));
    } else if (result == Result::kFilter) {
      ++outcome.filtered;
      debug_lines.add(event);
    } else {
      ++outcome.dropped;
    }
  }

  // Returns whether there is another stage.
  bool end_stage() {
    if (impl->makes_events || !is_last_stage()) {
      batch->events = std::exchange(passed, {});
    } else {
      batch->events.resize(kept);
    }
    carried = std::exchange(next_carried, {});
    next = 0;
    is_past_serial |= stage().is_serial;
    if (is_last_stage()) return false;
    ++stage_index;
    return true;
  }

  // A new context takes over none of this.
  void collect_from_context() {
    outcome.has_held_back |= context->has_held_back;
    for (const BatchPtr& memory : context->pinned) batch->pin(memory, memory->footprint());
  }

  Event keep(const Event& event) { return event_arena ? event_arena->keep(event, batch->arena) : event; }

  // From here on the batch gets only the results. The cached ones lie in its own arena, and stay valid.
  void use_event_arena() {
    std::vector<Context::StepState> steps = std::move(context->steps);
    collect_from_context();
    context.emplace(*batch, event_arena.emplace().arena(), growth, 0, settings.observer);
    set_up_context();
    context->steps = std::move(steps);
    context->may_cache = false;
  }

  Outcome finish() {
    for (size_t i = 0; i < impl->all_stats.size(); ++i) impl->all_stats[i].add(context->steps[i]);
    outcome.filtered_debug = debug_lines.count();
    collect_from_context();
    batch->has_json_bodies = has_json_bodies;
    batch->pin(impl);
    const BatchPtr whole = std::move(batch);
    impl->selector.route(whole, outcome, settings.observer);
    for (auto& [cause, events] : rejected) {
      const auto& [step, hit_limit, reason] = cause;
      const StepStats& stats = impl->all_stats[step];
      outcome.rejections.push_back({{hit_limit ? "regex_limit" : "parse_failed",
                                     fmt::format("{} ({}): {}", stats.path, stats.type, reason)},
                                    Batch::part_of(whole, std::move(events))});
    }
    return std::move(outcome);
  }

  std::shared_ptr<const Impl> impl;
  std::unique_ptr<Batch> batch;
  RunSettings settings;
  bool uses_state = settings.uses_state && !settings.is_replay;
  // An observer follows each event to its end before the next.
  std::vector<Chain::Stage> stages =
      uses_state && !settings.observer
          ? impl->stages
          : std::vector{Chain::Stage{0, impl->stages.back().end, uses_state && impl->is_serial}};
  size_t stage_index = 0;
  bool has_expired = false;
  bool is_past_serial = std::ranges::none_of(stages, &Chain::Stage::is_serial);
  std::vector<Carried> carried;  // for each of the batch's events, after the first stage
  std::vector<Carried> next_carried;
  std::vector<Event> passed;
  size_t max_footprint = batch->arena.footprint() + kMaxDirectGrowth;
  GrowthLimit growth;
  std::optional<EventArena> event_arena;
  std::optional<Context> context{std::in_place,          *batch,           batch->arena, growth,
                                 impl->all_stats.size(), settings.observer};
  size_t next = 0;
  size_t kept = 0;
  bool has_json_bodies = true;
  std::map<Cause, std::vector<Event>> rejected;
  DebugEstimate debug_lines;
  Outcome outcome;
};

Processor::Run::Run(const Processor& processor, std::unique_ptr<Batch> batch, RunSettings settings)
    : state_(new State{processor.impl_, std::move(batch), std::move(settings)}) {
  state_->set_up_context();
}

Processor::Run::~Run() = default;

std::optional<Processor::Outcome> Processor::Run::advance(Millis slice) {
  return state_->intercept(slice) && !state_->end_stage() ? std::optional(state_->finish()) : std::nullopt;
}

bool Processor::Run::is_at_serial_stage() const {
  return state_->stage().is_serial && !state_->is_past_serial;
}
bool Processor::Run::is_past_serial_stage() const { return state_->is_past_serial; }

void Processor::report(status::Source& status) const {
  for (const StepStats& stats : impl_->all_stats) {
    if (const auto step = stats.report()) status.interceptors.push_back(*step);
  }
  impl_->selector.report(status);
}

}  // namespace rollway::processing
