#include "shared/interceptors/common/chain.h"

#include <algorithm>

#include "shared/base/error.h"
#include "shared/base/hash.h"
#include "shared/base/secrets.h"
#include "shared/codec/codec.h"
#include "shared/interceptors/common/registry.h"
#include "shared/log/log.h"

namespace rollway::interceptors {

using enum Verdict;

namespace {

uint64_t fingerprint_of(Json options, const std::deque<StepRecord>& earlier) {
  for (const char* key : {"on_error", "error_field", "then", "else"}) options.erase(key);
  uint64_t fingerprint = checksum(options.dump());
  // Equal steps are told apart by their order.
  for (const StepRecord& record : earlier) {
    if (record.fingerprint == fingerprint) ++fingerprint;
  }
  return fingerprint;
}

}  // namespace

void StepRecord::add(const Context::Tally& tally) const {
  for (size_t i = 0; i < verdicts.size(); ++i) {
    if (tally.verdicts[i] != 0) verdicts[i] += tally.verdicts[i];
  }
  if (tally.reason != nullptr) reason = tally.reason;
  if (tally.pattern != nullptr) pattern = tally.pattern;
}

std::optional<status::Step> StepRecord::report() const {
  constexpr size_t kMaxPatternSize = 200;
  const auto count = [this](Verdict verdict) -> int64_t { return verdicts[static_cast<size_t>(verdict)]; };
  status::Step step{path,
                    type,
                    count(Verdict::kFilter),
                    count(Verdict::kUnmatched),
                    count(Verdict::kFail),
                    count(Verdict::kLimit)};
  if (step.filtered + step.unmatched + step.failed + step.limit == 0) return std::nullopt;
  if (const char* why = reason) step.error = why;
  if (const std::string* name = pattern) step.pattern = redact(*name).substr(0, kMaxPatternSize);
  return step;
}

std::vector<topology::Option> step_options() {
  return {
      {"when", condition_type(), "Only events that meet this are touched."},
      {"on_error", topology::Type::choice({"keep", "drop", "dead_letter"}), "keep",
       "What becomes of an event that this cannot handle. `keep` passes it on unchanged but for "
       "`error_field`."},
      {"error_field", topology::Type::field(), "@error",
       "Where a kept event says what failed. One under `@metadata` is not written."},
  };
}

void check_step(const Json& options, const topology::Findings& findings) {
  if (options.has("when")) check_condition(options["when"], "when", findings);
}

void check_with(const topology::Findings& findings, std::string_view key,
                const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const Error& error) {
    findings.error(key, error.what());
  }
}

Chain::Chain(const Json& owner, std::string_view key, BuildContext& build) {
  const std::string outer_path = build.path;
  for (const Json& options : owner[key].items()) {
    const std::string place = fmt::format("{}[{}]", key, steps_.size());
    const size_t number = build.records.size();
    const uint64_t fingerprint = fingerprint_of(options, build.records);
    StepRecord& record = build.records.emplace_back();
    record.fingerprint = fingerprint;
    record.path = outer_path + place;
    record.type = options["type"].text();
    build.path = record.path + ".";
    const std::string& policy = options["on_error"].text();
    const Verdict on_error = policy == "drop" ? kDrop : policy == "dead_letter" ? kRefuse : kPass;
    try {
      std::unique_ptr<Interceptor> interceptor = interceptor_type(record.type).make(options, build);
      auto when = options.has("when") ? std::make_unique<Condition>(options["when"]) : nullptr;
      FieldPath error_field(options["error_field"].text());
      steps_.push_back(
          {std::move(interceptor), std::move(when), on_error, std::move(error_field), number, &record});
    } catch (const Error& error) {
      throw error.at(place);
    }
  }
  build.path = outer_path;
}

// Keeps the text that `parse_json` has read in agreement with what the step did.
void Chain::Step::follow_up(const Event& before, Event& event, Context& context) const {
  const Interceptor::Traits& traits = interceptor->traits();
  const bool has_same_body =
      event.body.data() == before.body.data() && event.body.size() == before.body.size();
  const bool has_same_fields = event.fields.same_as(before.fields);
  if (has_same_body && has_same_fields) return;
  if (traits.hides) context.has_hidden = true;
  if (traits.hides_fields && !has_same_fields) {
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
  mark_parsed_body(event, context.arena);
  if (!traits.hides_fields || has_same_fields) return;
  const Value* target = context.parsed_target != nullptr ? context.parsed_target->get(event.fields) : nullptr;
  event.body = codec::value_as_json(
      target != nullptr ? *target : event.fields.without(kMetadata, context.arena), context.arena);
}

inline Verdict Chain::Step::run(Event& event, Context& context) const {
  const Interceptor::Traits& traits = interceptor->traits();
  const Event before = event;
  const Condition::Truth truth = when ? when->test(event, context) : Condition::Truth::kTrue;
  Verdict verdict = kLimit;
  if (traits.hides) context.step = record->fingerprint;
  if (truth != Condition::Truth::kUnknown) {
    const bool holds = truth == Condition::Truth::kTrue;
    if (traits.is_branch || !holds) {
      if (context.observer)
        observe(!traits.is_branch ? "skipped" : holds ? "then" : "else", event, event, context);
      return holds ? interceptor->apply(event, context) : interceptor->otherwise(event, context);
    }
    Context::Tally& tally = context.tallies[number];
    if (!traits.is_uniform) {
      verdict = interceptor->apply(event, context);
    } else if (event.fields.same_as(tally.fields_in)) {
      event.fields = tally.fields_out;
      verdict = kPass;
    } else if (verdict = interceptor->apply(event, context); verdict == kPass) {
      tally.fields_in = before.fields;
      tally.fields_out = event.fields;
    }
  }
  if (verdict != kPass) {
    event = before;
    return settle(verdict, event, context);
  }
  if (traits.hides || event.body.data() != before.body.data() || event.body.size() != before.body.size())
    follow_up(before, event, context);
  if (context.observer) observe("applied", before, event, context);
  return kPass;
}

// For a dead letter that has been through some of the steps.
Verdict Chain::Step::run_again(Event& event, Context& context) const {
  Progress& progress = context.progress;
  const Interceptor::Traits& traits = interceptor->traits();
  if (traits.is_branch) {
    // What `when` looked at may have been masked since.
    for (const bool holds : {true, false}) {
      if (progress.has(Progress::of_branch(record->fingerprint, holds)))
        return interceptor->branch(holds)->apply(event, context);
    }
    return run(event, context);
  }
  // A new step may make values that a later one must hide.
  if (progress.has(record->fingerprint) && !(traits.hides && progress.has_new_step)) return kPass;
  if (!traits.is_filter) progress.has_new_step = true;
  return run(event, context);
}

Verdict Chain::Step::settle(Verdict verdict, Event& event, Context& context) const {
  Context::Tally& tally = context.tallies[number];
  ++tally.verdicts[static_cast<size_t>(verdict)];
  if (verdict == kFilter || (verdict == kUnmatched && on_error == kPass)) {
    if (context.observer) observe(verdict == kFilter ? "filtered" : "unmatched", event, event, context);
    return verdict == kFilter ? kFilter : kPass;
  }
  tally.reason = context.reason;
  if (verdict == kLimit) tally.pattern = context.pattern;
  context.is_refused_for_limit = verdict == kLimit;
  context.refusing_step = number;
  const Event before = event;
  if (on_error == kPass) {
    const char* const reason = context.reason;
    interceptor->withhold(event, context);
    if (verdict == kFail) interceptor->salvage(event, context);
    follow_up(before, event, context);
    context.reason = reason;
    const std::string_view mark = context.text.assign(record->type).append(": ").append(context.reason);
    event.fields = error_field.set(event.fields, Value::of_text(context.arena.copy(mark)), context.arena);
  }
  if (context.observer) {
    const char* result = on_error == kPass ? "failed" : on_error == kDrop ? "dropped" : "dead_lettered";
    observe(result, before, event, context, context.reason);
  }
  return on_error;
}

void Chain::Step::observe(std::string_view result, const Event& before, const Event& after,
                          const Context& context, std::string_view reason) const {
  context.observer({record->path, record->type, result, reason, before, after});
}

Verdict Chain::apply(Event& event, Context& context) const {
  const bool is_resumed = !context.progress.is_empty();
  for (const Step& step : steps_) {
    const Verdict verdict = is_resumed ? step.run_again(event, context) : step.run(event, context);
    if (verdict != kPass) return verdict;
  }
  return kPass;
}

void Chain::withhold(Event& event, Context& context) const {
  for (const Step& step : steps_) {
    const Event before = event;
    step.interceptor->withhold(event, context);
    step.follow_up(before, event, context);
  }
}

bool Chain::hides() const {
  return std::ranges::any_of(steps_, [](const Step& step) { return step.interceptor->traits().hides; });
}

bool Chain::is_light() const {
  return std::all_of(steps_.begin(), steps_.end(), [](const Step& step) {
    return step.interceptor->traits().is_light && (!step.when || step.when->is_light());
  });
}

}  // namespace rollway::interceptors
