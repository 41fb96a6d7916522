#pragma once

#include <optional>
#include <vector>

#include "shared/interceptors/common/chain.h"

namespace rollway::interceptors {

// Makes one event's dead letter, which must hold nothing that the source's steps mask or remove.
//
// If they hide nothing of the event, the letter is the event as its source gave it. Otherwise it is the
// event as the failing step got it, with its ReplayState. The later steps that hide are applied to it. They
// may name fields that other later steps make, so a copy of the event also runs through all of those, and
// each value that is hidden there is replaced in the letter. Text that failed to parse has no fields, and
// is left to Interceptor::conceal().
class DeadLetterBuilder {
 public:
  // `context` is the one that ran the event.
  DeadLetterBuilder(const Chain& chain, const Context& context);

  // For the event as the context's refusing step got it.
  Event at_failure(const Event& event);
  // For an event that has passed every step.
  Event at_end(const Event& event);
  // For an event that there is no time to run through the steps. Only those that hide are applied; or,
  // without `may_match`, no regex is run on the text, and what they would look at is withheld.
  Event at_start(bool may_match);

 private:
  Event original();
  bool is_original_safe();
  void record_steps(const Chain& chain, size_t end);
  bool redact_after(const Chain& chain, size_t failing);
  void redact_with(const Chain& chain);
  void redact_with(const Chain::Step& step);
  void apply(const Chain::Step& step, Event& event);
  void redact_unparsed_before(const Chain& chain, size_t failing);
  void replace_redacted_values();
  Event finish();

  const Chain& chain_;
  const Context& outer_;
  const Observer no_observer_;
  // Apart from the outer one, so that this work is not counted.
  Context context_;
  ReplayState replay_;
  std::vector<Redaction> redactions_;
  Event letter_;
  // The copy that runs through the later steps.
  std::optional<Event> preview_;
  // Whether a step that is still to run in a replay reads the body.
  bool needs_body_ = false;
  // Whether the body may hold fields that the preview does not have.
  bool is_unparsed_ = false;
};

}  // namespace rollway::interceptors
