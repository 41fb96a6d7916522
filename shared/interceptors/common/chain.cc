#include "shared/interceptors/common/chain.h"

#include <algorithm>

#include "shared/base/hash.h"
#include "shared/base/secrets.h"
#include "shared/event/json_writer.h"
#include "shared/interceptors/common/registry.h"

namespace rollway::interceptors {
namespace {

using enum Result;
using OnError = StepOptions::OnError;

// Dead letters store fingerprints, so a change here would make their replay repeat steps.
uint64_t fingerprint_of(Json options, const std::deque<StepStats>& earlier) {
  for (const char* key : {"on_error", "error_field", "then", "else"}) options.erase(key);
  uint64_t fingerprint = checksum(options.dump());
  // Equal steps are told apart by their order.
  for (const StepStats& stats : earlier) {
    if (stats.fingerprint == fingerprint) ++fingerprint;
  }
  return fingerprint;
}

}  // namespace

void StepStats::add(const Context::StepState& state) const {
  for (size_t i = 0; i < results.size(); ++i) {
    if (state.results[i] != 0) results[i] += state.results[i];
  }
  if (state.reason != nullptr) reason = state.reason;
  if (state.pattern != nullptr) pattern = state.pattern;
}

std::optional<status::Step> StepStats::report() const {
  constexpr size_t kMaxPatternSize = 200;
  const auto count = [this](Result result) -> int64_t { return results[static_cast<size_t>(result)]; };
  status::Step step{path, type, count(kFilter), count(kUnmatched), count(kFail), count(kLimit)};
  if (step.filtered + step.unmatched + step.failed + step.limit == 0) return std::nullopt;
  if (const char* why = reason) step.error = why;
  if (const std::string* name = pattern) step.pattern = redact(*name).substr(0, kMaxPatternSize);
  return step;
}

Chain::Chain(const std::vector<Json>& steps, std::string_view key, const BuildContext& build) {
  for (const Json& options : steps) {
    const std::string place = fmt::format("{}[{}]", key, steps_.size());
    const size_t number = build.all_stats.size();
    const uint64_t fingerprint = fingerprint_of(options, build.all_stats);
    StepStats& stats = build.all_stats.emplace_back();
    stats.fingerprint = fingerprint;
    stats.path = build.path + place;
    stats.type = topology::type_of(options);
    in_option(place, [&] {
      const auto step = topology::read_options<StepOptions>(options);
      steps_.push_back({make_interceptor(options, {build.host_info, build.all_stats, stats.path + "."}),
                        nullptr, step.on_error, step.error_field.path(), number, &stats});
      if (step.when)
        steps_.back().when = std::make_unique<Condition>(*step.when, steps_.back().interceptor.get());
      stats.interceptor = steps_.back().interceptor.get();
    });
  }
}

// Text that `parse_json` has read stays in the event, and would leak a field that this step redacted. So a
// parsed field is removed, and a parsed body is written again from the fields.
void Chain::Step::sync_parsed_text(const Event& before, Event& event, Context& context) const {
  const Interceptor::Traits& traits = interceptor->traits();
  const bool has_same_body =
      event.body.data() == before.body.data() && event.body.size() == before.body.size();
  const bool has_same_fields = event.fields.same_as(before.fields);
  if (has_same_body && has_same_fields) return;
  if (traits.redacts) context.is_redacted = true;
  if (traits.redacts_fields && !has_same_fields) {
    for (const FieldPath* field : context.parsed_fields) {
      const Value* text = field->get(event.fields);
      const Value* old = field->get(before.fields);
      if (text != nullptr && old != nullptr && text->is_text() && text->same_as(*old))
        event.fields = field->remove(event.fields, context.arena);
    }
  }
  if (!has_parsed_body(before)) return;
  if (!event.has_body() || (!has_same_body && !traits.edits_body)) {
    event.fields = without_metadata(event.fields, kParsedBody, context.arena);
    return;
  }
  if (!has_same_fields) mark_parsed_body(event, context.arena);
  if (!traits.redacts_fields || has_same_fields) return;
  const Value* target = context.parsed_target != nullptr ? context.parsed_target->get(event.fields) : nullptr;
  JsonWriter writer(context.arena);
  event.body = target != nullptr ? writer.value(*target) : writer.event({.fields = event.fields});
  // The sink must be the one to count bytes that it cannot write unchanged.
  if (target == nullptr && writer.replaced() == 0) context.as_written = event;
}

[[gnu::always_inline]] inline Result Chain::Step::run(Event& event, Context& context) const {
  const Interceptor::Traits& traits = interceptor->traits();
  const Event before = event;
  const Condition::Truth truth = when ? when->test(event, context) : Condition::Truth::kTrue;
  Result result = context.condition_failure;  // if `when` is unknown
  if (traits.redacts) context.fingerprint = stats->fingerprint;
  if (truth != Condition::Truth::kUnknown) {
    const bool holds = truth == Condition::Truth::kTrue;
    if (traits.is_branch || !holds) {
      if (context.observer)
        observe(!traits.is_branch ? "skipped" : holds ? "then" : "else", event, event, context);
      return traits.is_branch ? interceptor->branch(holds)->apply(event, context) : kPass;
    }
    Context::StepState& state = context.steps[number];
    if (!traits.is_cacheable) {
      context.step_number = number;
      result = interceptor->run(event, context);
    } else if (event.fields.same_as(state.fields_in)) {
      event.fields = state.fields_out;
      result = kPass;
    } else if (result = interceptor->run(event, context); result == kPass && context.may_cache) {
      state.fields_in = before.fields;
      state.fields_out = event.fields;
    }
  }
  if (result != kPass) {
    event = before;
    return handle_failure(result, truth != Condition::Truth::kUnknown, event, context);
  }
  if (traits.redacts || traits.redacts_fields || event.body.data() != before.body.data() ||
      event.body.size() != before.body.size())
    sync_parsed_text(before, event, context);
  if (context.observer) observe("applied", before, event, context);
  return kPass;
}

// Like run(), for a dead letter that has already been through some of the steps.
Result Chain::Step::resume(Event& event, Context& context) const {
  ReplayState& replay = context.replay;
  const Interceptor::Traits& traits = interceptor->traits();
  if (traits.is_branch) {
    // Take the same branch as before: the value that `when` tests may have been masked since.
    for (const bool holds : {true, false}) {
      if (replay.has(ReplayState::of_branch(stats->fingerprint, holds)))
        return interceptor->branch(holds)->apply(event, context);
    }
    return run(event, context);
  }
  // A new step may make values that a later one must redact again.
  if (replay.has(stats->fingerprint) && !(traits.redacts && replay.has_new_step)) return kPass;
  if (!traits.is_filter) replay.has_new_step = true;
  return run(event, context);
}

// Counts a result other than kPass, and applies `on_error` to it.
Result Chain::Step::handle_failure(Result result, bool has_run, Event& event, Context& context) const {
  Context::StepState& state = context.steps[number];
  ++state.results[static_cast<size_t>(result)];
  if (result == kFilter || (result == kUnmatched && on_error == OnError::kKeep)) {
    if (context.observer) observe(result == kFilter ? "filtered" : "unmatched", event, event, context);
    return result == kFilter ? kFilter : kPass;
  }
  state.reason = context.reason;
  if (result == kLimit) state.pattern = context.pattern;
  context.failed_at_limit = result == kLimit;
  context.failed_step = number;
  if (on_error != OnError::kKeep) {
    const bool drops = on_error == OnError::kDrop;
    if (context.observer) observe(drops ? "dropped" : "dead_lettered", event, event, context, context.reason);
    return drops ? kDrop : kDeadLetter;
  }
  const Event before = event;
  const char* const reason = context.reason;  // the next calls may overwrite it
  interceptor->fail_closed(event, context);
  if (result == kFail && has_run) interceptor->apply_partially(event, context);
  sync_parsed_text(before, event, context);
  const std::string_view error = context.text.assign(stats->type).append(": ").append(reason);
  event.fields = error_field.set(event.fields, Value::of_text(context.arena.copy(error)), context.arena);
  if (context.observer) observe("failed", before, event, context, reason);
  return kPass;
}

void Chain::Step::observe(std::string_view label, const Event& before, const Event& after, Context& context,
                          std::string_view reason) const {
  context.observer(
      {stats->path, stats->type, label, reason, before, after, std::exchange(context.shown, {})});
}

Result Chain::apply(Event& event, Context& context, Stage stage) const {
  const bool is_resumed = !context.replay.is_empty();
  for (const Step& step : std::span(steps_).subspan(stage.begin, stage.end - stage.begin)) {
    const Result result = is_resumed ? step.resume(event, context) : step.run(event, context);
    if (result != kPass) return result;
  }
  return kPass;
}

Result Chain::apply_after(size_t number, Event& event, Context& context, size_t end) const {
  // Steps are numbered in written order, so this is the one of that number, or the branch that holds it.
  const size_t next = std::ranges::upper_bound(steps_, number, {}, &Step::number) - steps_.begin();
  if (const Step& step = steps_[next - 1]; step.number < number) {
    const Chain& otherwise = *step.interceptor->branch(false);
    const bool holds = otherwise.is_empty() || number < otherwise.steps_.front().number;
    const Chain& branch = *step.interceptor->branch(holds);
    if (const Result result = branch.apply_after(number, event, context, branch.steps_.size());
        result != kPass)
      return result;
  }
  return apply(event, context, {next, end});
}

void Chain::fail_closed(Event& event, Context& context) const {
  for (const Step& step : steps_) {
    const Event before = event;
    step.interceptor->fail_closed(event, context);
    step.sync_parsed_text(before, event, context);
  }
}

bool Chain::has_step_that(bool Interceptor::Traits::* trait) const {
  return std::ranges::any_of(steps_, [trait](const Step& step) { return step.interceptor->traits().*trait; });
}

bool Chain::is_light() const { return std::ranges::all_of(steps_, &Step::is_light); }

std::vector<Chain::Stage> Chain::stages() const {
  const auto is_serial = [](const Step& step) { return step.interceptor->traits().is_serial; };
  const auto first = std::ranges::find_if(steps_, is_serial);
  if (first == steps_.end()) return {{0, steps_.size()}};
  const auto end = std::find_if(steps_.rbegin(), steps_.rend(), is_serial).base();
  Stage serial{0, steps_.size(), true};
  if (!std::all_of(steps_.begin(), first, std::mem_fn(&Step::is_light)))
    serial.begin = first - steps_.begin();
  if (!std::all_of(end, steps_.end(), std::mem_fn(&Step::is_light))) serial.end = end - steps_.begin();
  std::vector<Stage> stages{{0, serial.begin}, serial, {serial.end, steps_.size()}};
  std::erase_if(stages, [](const Stage& stage) { return stage.begin == stage.end; });
  return stages;
}

std::string BuildContext::state_key(std::string_view identity) const {
  std::string key = fmt::format("{} {}", all_stats.back().type, identity);
  while (std::ranges::count(all_stats, key, &StepStats::state_key) > 0) key += '+';
  return all_stats.back().state_key = key;
}

}  // namespace rollway::interceptors
