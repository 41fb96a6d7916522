#include "shared/interceptors/common/dead_letter_builder.h"

#include <algorithm>
#include <cctype>
#include <limits>
#include <utility>

#include "shared/base/text.h"
#include "shared/base/url.h"
#include "shared/codec/codec.h"
#include "shared/interceptors/common/rewrite.h"

namespace rollway::interceptors {
namespace {

constexpr size_t kAllSteps = std::numeric_limits<size_t>::max();
// Each redacted value is looked for in every text of the letter. A search counts for some bytes by itself.
constexpr size_t kMaxSearchedBytes = size_t{64} << 20;
constexpr size_t kSearchCost = 16;

// Finds the next `part` in `text` that is not inside a longer word.
size_t find_whole(std::string_view text, std::string_view part, size_t from = 0) {
  const auto joins = [text](size_t at) {
    return at > 0 && at < text.size() && std::isalnum(static_cast<unsigned char>(text[at - 1])) != 0 &&
           std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  size_t at = text.find(part, from);
  while (at != std::string_view::npos && (joins(at) || joins(at + part.size()))) at = text.find(part, at + 1);
  return at;
}

std::string_view replace_whole(std::string_view text, const Redaction& redaction, Arena& arena) {
  std::string out;
  size_t copied = 0;
  for (size_t at = 0; (at = find_whole(text, redaction.text, copied)) != std::string_view::npos;) {
    out.append(text.substr(copied, at - copied)).append(redaction.replacement);
    copied = at + redaction.text.size();
  }
  return copied == 0 ? text : arena.copy(out.append(text.substr(copied)));
}

// One value of a URL. It stays as it is unless it holds a redacted value once it is decoded.
std::string redact_url_value(std::string_view value, std::span<const Redaction> all, Arena& arena) {
  for (const std::string& decoded : {percent_decode(value), percent_decode(replace_all(value, "+", " "))}) {
    std::string_view text = decoded;
    for (const Redaction& redaction : all) text = replace_whole(text, redaction, arena);
    if (text.data() != decoded.data()) return percent_encode(text, "[]*/");
  }
  return std::string(value);
}

// `parse_url` decodes values, so later steps redact them in another form than the text has.
std::string_view redact_url_values(std::string_view text, std::span<const Redaction> all, Arena& arena) {
  if (text.find_first_of("%+") == std::string_view::npos) return text;
  std::string out;
  bool is_value = false;  // within which '=' and '?' separate nothing
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find_first_of(is_value ? "&# \t\n\"" : "=?&# \t\n\""));
    const bool is_encoded = part.find_first_of("%+") != std::string_view::npos;
    const std::string_view separator = rest.substr(part.size(), 1);
    out.append(is_encoded ? redact_url_value(part, all, arena) : std::string(part)).append(separator);
    is_value = separator == "=";
    rest.remove_prefix(part.size() + separator.size());
  }
  return out == text ? text : arena.copy(out);
}

// Text that holds JSON is parsed first, so that escaped values are found and the result is valid JSON.
Value redact_value(Value value, std::span<const Redaction> all, Context& context) {
  return *rewrite_scalars(value, context.arena, [&](Value scalar) -> std::optional<Value> {
    std::string_view text = scalar.text();
    const auto is_whole = [text](const Redaction& redaction) { return redaction.text == text; };
    if ((text.starts_with('{') || text.starts_with('[')) && std::ranges::none_of(all, is_whole)) {
      if (const std::optional<Value> document = context.json.read(text, context.arena)) {
        const Value cleaned = redact_value(*document, all, context);
        return cleaned.same_as(*document) ? scalar
                                          : Value::of_text(codec::value_as_json(cleaned, context.arena));
      }
    }
    for (const Redaction& redaction : all) text = replace_whole(text, redaction, context.arena);
    text = redact_url_values(text, all, context.arena);
    return text.data() == scalar.text().data() ? scalar : Value::of_text(text);
  });
}

bool is_same(const Event& a, const Event& b) {
  return a.has_body() == b.has_body() && a.body == b.body && a.fields.same_as(b.fields);
}

}  // namespace

DeadLetterBuilder::DeadLetterBuilder(const Chain& chain, const Context& context)
    : chain_(chain),
      outer_(context),
      context_(context.batch, context.arena, context.growth, 0, no_observer_),
      replay_(context.replay) {
  context_.original = context.original;
  context_.parsed_target = context.parsed_target;
  context_.parsed_fields = context.parsed_fields;
  context_.replay = context.replay;
  context_.is_replay = true;
  context_.redactions = &redactions_;
}

Event DeadLetterBuilder::at_failure(const Event& event) {
  if (!chain_.redacts() && !outer_.is_derived) return original();
  letter_ = event;
  preview_ = event;
  redact_after(chain_, outer_.failed_step);
  const bool is_multiplied = !context_.made.empty();
  preview_made_events();
  if (outer_.is_redacted && letter_.has_body() && !has_parsed_body(letter_) && letter_.body != preview_->body)
    redact_unparsed_before(outer_.failed_step);
  if (!replace_redacted_values()) return is_multiplied ? withheld() : from_preview();
  if (redactions_.empty() && is_same(letter_, event) && is_original_safe()) return original();
  record_steps(outer_.failed_step);
  return finish();
}

Event DeadLetterBuilder::at_end(const Event& event) {
  if (is_original_safe()) return original();
  letter_ = event;
  record_steps(kAllSteps);
  return finish();
}

Event DeadLetterBuilder::at_start(bool may_match) {
  letter_ = *outer_.original;
  if (may_match) {
    needs_body_ = is_unparsed_ = true;
    redact_with(chain_);
  } else {
    chain_.fail_closed(letter_, context_);
    if (letter_.has_body()) letter_.body = kWithheld;
  }
  return finish();
}

// A later step would make several events of this one. Each has values of its own to redact.
void DeadLetterBuilder::preview_made_events() {
  const std::optional<Event> first = preview_;
  is_letter_redacted_ = true;
  while (!context_.made.empty()) {
    const size_t step = context_.made.back().step_number;
    preview_ = context_.made.back().event;
    context_.made.pop_back();
    redact_after(chain_, step);
  }
  preview_ = first;
}

// For too many values to look for, when no one preview has all of the event.
Event DeadLetterBuilder::withheld() {
  redactions_.clear();
  letter_ = {.body = kWithheld, .offset = letter_.offset};
  return letter_;
}

// The preview's fields are safe, but its body may hold what a failed parser left in it.
Event DeadLetterBuilder::from_preview() {
  letter_ = *preview_;
  if (letter_.has_body() && !has_parsed_body(letter_)) letter_.body = kWithheld;
  redactions_.clear();
  for_each_step(chain_, kAllSteps, [this](const Chain::Step& step) {
    const bool is_done = step.number != outer_.failed_step && !step.interceptor->traits().is_filter;
    if (is_done || step.number < outer_.failed_step) replay_.add(step.stats->fingerprint);
  });
  return finish();
}

// A replay state that arrived from the source is removed: only one from a dead letter can be trusted.
Event DeadLetterBuilder::original() {
  Event event = *outer_.original;
  if (outer_.replay.is_empty()) ReplayState::take(event, context_.arena);
  return event;
}

// The original may hold a secret that a parser dropped before any redacting step saw it.
bool DeadLetterBuilder::is_original_safe() {
  return !outer_.is_redacted && !outer_.is_derived &&
         is_same(DeadLetterBuilder(chain_, outer_).at_start(true), *outer_.original);
}

Event DeadLetterBuilder::finish() {
  for (const Redaction& redaction : redactions_) {
    if (redaction.step != 0) replay_.add(ReplayState::of_masked(redaction.step, redaction.replacement));
  }
  replay_.store(letter_, context_.arena);
  return letter_;
}

// Visits the steps, nested ones too, that are written before the step numbered `end`.
void DeadLetterBuilder::for_each_step(const Chain& chain, size_t end,
                                      FunctionRef<void(const Chain::Step&)> visit) {
  for (const Chain::Step& step : chain.steps_) {
    if (step.number >= end) return;
    visit(step);
    if (!step.interceptor->traits().is_branch) continue;
    for (const bool holds : {true, false}) for_each_step(*step.interceptor->branch(holds), end, visit);
  }
}

void DeadLetterBuilder::record_steps(size_t end) {
  for_each_step(chain_, end, [this](const Chain::Step& step) { replay_.add(step.stats->fingerprint); });
}

// Redacts with the steps from `failing` on. Returns whether that step is in this chain.
bool DeadLetterBuilder::redact_after(const Chain& chain, size_t failing) {
  bool is_past = false;
  for (const Chain::Step& step : chain.steps_) {
    const Interceptor::Traits& traits = step.interceptor->traits();
    if (is_past) {
      redact_with(step);
    } else if (step.number == failing) {
      is_past = true;
      if (is_letter_redacted_) continue;
      needs_body_ = is_unparsed_ = !traits.is_cacheable && !traits.redacts && !traits.is_filter;
      if (traits.redacts) redact_with(step);
    } else if (traits.is_branch) {
      for (const bool holds : {true, false}) {
        if (!redact_after(*step.interceptor->branch(holds), failing)) continue;
        if (!is_letter_redacted_) replay_.add(ReplayState::of_branch(step.stats->fingerprint, holds));
        is_past = true;
      }
    }
  }
  return is_past;
}

void DeadLetterBuilder::redact_with(const Chain& chain) {
  for (const Chain::Step& step : chain.steps_) redact_with(step);
}

// Applies the step to the preview, and also to the letter if it redacts.
void DeadLetterBuilder::redact_with(const Chain::Step& step) {
  using enum Condition::Truth;
  const Interceptor::Traits& traits = step.interceptor->traits();
  if (traits.is_filter || (!traits.redacts && !preview_)) return;
  const Event& known = preview_ ? *preview_ : letter_;
  Condition::Truth truth = step.when ? step.when->test(known, context_) : kTrue;
  // The failed step might have created the field that `when` tests, so assume that it may hold.
  if (traits.redacts && step.when && step.when->lacks_field(known) && (is_unparsed_ || !preview_))
    truth = kUnknown;
  if (traits.is_branch) {
    if (truth != kFalse) redact_with(*step.interceptor->branch(true));
    if (truth != kTrue) redact_with(*step.interceptor->branch(false));
    return;
  }
  if (truth == kFalse) return;
  if (preview_) apply(step, *preview_);
  if (is_letter_redacted_) return;
  if (!traits.redacts) {
    needs_body_ = needs_body_ || !traits.is_cacheable;
    return;
  }
  const Event before = letter_;
  // A text field that only the preview has parsed must stay in the letter, for the replay to parse.
  auto previewed = std::exchange(context_.parsed_fields, outer_.parsed_fields);
  apply(step, letter_);
  context_.parsed_fields = std::move(previewed);
  // Keep a body that a step has yet to read, or there would be nothing to replay.
  if (needs_body_ && before.has_body() && !letter_.has_body() && !has_parsed_body(before))
    letter_.body = before.body;
  if (is_unparsed_ && letter_.has_body() && !has_parsed_body(letter_))
    letter_.body = step.interceptor->redact_unparsed(letter_.body, context_);
}

void DeadLetterBuilder::apply(const Chain::Step& step, Event& event) {
  const Event before = event;
  context_.fingerprint = step.stats->fingerprint;
  context_.step_number = step.number;
  if (step.interceptor->run(event, context_) != Result::kPass) {
    event = before;
    step.interceptor->fail_closed(event, context_);
  }
  step.sync_parsed_text(before, event, context_);
}

// The letter keeps a body that later steps would change. It may hold what earlier steps redacted in fields.
void DeadLetterBuilder::redact_unparsed_before(size_t failing) {
  for_each_step(chain_, failing, [this](const Chain::Step& step) {
    if (!step.interceptor->traits().redacts || !step.interceptor->traits().is_cacheable) return;
    context_.fingerprint = step.stats->fingerprint;
    letter_.body = step.interceptor->redact_unparsed(letter_.body, context_);
  });
}

// Returns false, and changes nothing, if that would take too long.
bool DeadLetterBuilder::replace_redacted_values() {
  if (redactions_.empty()) return true;
  // A value that the finished event still shows elsewhere is not a secret, and stays.
  std::string shown(has_parsed_body(*preview_) ? "" : preview_->body);
  const auto add_shown = [&shown](Value scalar) { shown.append("\n").append(scalar.text()); };
  for_each_scalar(preview_->fields.without(kMetadata, context_.arena), add_shown);
  size_t size = shown.size() + letter_.body.size();
  for_each_scalar(letter_.fields, [&size](Value scalar) { size += kSearchCost + scalar.text().size(); });
  if (redactions_.size() * size > kMaxSearchedBytes) return false;
  std::vector<Redaction> secrets;
  for (const Redaction& redaction : redactions_) {
    if (!redaction.text.empty() && find_whole(shown, redaction.text) == std::string_view::npos)
      secrets.push_back(redaction);
  }
  if (secrets.empty()) return true;
  // Longest first, because one secret may contain another.
  std::ranges::stable_sort(secrets, std::greater(),
                           [](const Redaction& redaction) { return redaction.text.size(); });
  const bool is_parsed = has_parsed_body(letter_);
  if (letter_.has_body()) letter_.body = redact_value(Value::of_text(letter_.body), secrets, context_).text();
  letter_.fields = redact_value(letter_.fields, secrets, context_);
  if (is_parsed) mark_parsed_body(letter_, context_.arena);
  return true;
}

}  // namespace rollway::interceptors
