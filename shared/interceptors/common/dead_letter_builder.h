#pragma once

#include <optional>
#include <vector>

#include "shared/interceptors/common/chain.h"

namespace rollway::interceptors {

// Builds one event's dead letter, which must hold nothing that the source's steps redact.
//
// If they redact nothing in the event, the letter is the original event. Otherwise it is the event as the
// failed step received it, with a ReplayState, and the later steps that redact are applied to it.
//
// Those steps may name fields that other later steps create. So a copy of the event, the preview, runs
// through all the later steps, and each value that is redacted there is also replaced in the letter.
// Text that failed to parse has no fields, and goes through Interceptor::redact_unparsed().
// An event with thousands of redacted values would take too long, so its letter is the preview itself.
class DeadLetterBuilder {
 public:
  // `context` is the one that ran the event.
  DeadLetterBuilder(const Chain& chain, const Context& context);

  // `event` is what the context's failed step received.
  Event at_failure(const Event& event);
  // For an event that has passed every step.
  Event at_end(const Event& event);
  // For when there is no time to run all the steps: applies only those that redact. Without `may_match`
  // it runs no regex on the text, and removes all that those steps might have redacted.
  Event at_start(bool may_match);

 private:
  Event original();
  Event from_preview();
  Event withheld();
  void preview_made_events();
  bool is_original_safe();
  static void for_each_step(const Chain& chain, size_t end, FunctionRef<void(const Chain::Step&)> visit);
  void record_steps(size_t end);
  bool redact_after(const Chain& chain, size_t failing);
  void redact_with(const Chain& chain);
  void redact_with(const Chain::Step& step);
  void apply(const Chain::Step& step, Event& event);
  void redact_unparsed_before(size_t failing);
  bool replace_redacted_values();
  Event finish();

  const Chain& chain_;
  const Context& outer_;
  const Observer no_observer_;
  Context context_;  // separate from outer_, so that this work is not counted
  ReplayState replay_;
  std::vector<Redaction> redactions_;
  Event letter_;
  std::optional<Event> preview_;
  // Whether a step that is still to run in a replay reads the body.
  bool needs_body_ = false;
  // Whether the body may hold fields that the preview does not have.
  bool is_unparsed_ = false;
  // The steps have been applied to the letter, and now run only on further previews.
  bool is_letter_redacted_ = false;
};

}  // namespace rollway::interceptors
