// The part of Channel that saves events at a clean stop.
#include "node/channels/channel.h"
#include "shared/log/log.h"

namespace rollway::channels {

void Channel::start_saving() {
  is_saving_ = true;
  log_.allow_reserve(true);
  wake();
}

void Channel::stop(Callback done) {
  on_stopped_ = std::move(done);
  writing_.stop_waiting();
  start_saving();
}

// Takes out the batches that their sources will give again, so that only the others are written.
void Channel::leave_to_sources() {
  // A file channel writes everything for as long as it can. Once it has left a batch, later ones would
  // repeat.
  is_leaving_ |= !is_durable_ || writing_.is_active();
  if (!is_leaving_) return;
  const auto leave = [this](Entry& entry) {
    // A source that is still waiting for other channels may be acknowledged at any time before the end.
    if (entry.position || (entry.copy && (entry.copy->is_gone || !on_stopped_))) return false;
    if (entry.copy) entry.copy->is_needed = true;
    count(entry, -1);
    left_events_ += entry.batch->events.size();
    return true;
  };
  for (auto next = front_.begin(); next != front_.end();) {
    const auto current = next++;
    if (!leave(*current->second)) continue;
    const bool is_on_loan = ready_.erase(current->first) == 0;
    if (is_on_loan) left_loans_.insert(*current);
    front_.erase(current);
  }
  back_.remove_if([&](const EntryPtr& entry) { return leave(*entry); });
}

// A batch that is delivered after all is still acknowledged, so that it does not repeat.
bool Channel::settle_left(uint64_t id, const BatchPtr& rest) {
  const auto delivery = left_loans_.extract(id);
  if (!delivery) return false;
  const size_t undelivered = rest ? rest->events.size() : 0;
  left_events_ -= delivery.mapped()->batch->events.size() - undelivered;
  if (undelivered == 0) acknowledge(*delivery.mapped());
  return true;
}

void Channel::finish_stop(const std::optional<Error>& failure) {
  if (failure) {
    // A file channel gets here with all its batches if this was its first failure. The others may still fit.
    const uint64_t before = unsaved_events_;
    is_leaving_ = true;
    leave_to_sources();
    if (unsaved_events_ < before) return;
    has_given_up_ = true;
    if (unsaved_events_ > 0) {
      node_.report_unsaved(Error("{}: {} events are lost, because they cannot be read again or saved: {}",
                                 label_, unsaved_events_, failure->what()));
    }
  }
  if (const uint64_t saved = queued() - left_events_ - unsaved_events_; saved > 0 && !is_durable_) {
    log::info("{}: {} undelivered events are saved for the next start", label_, saved);
  }
  if (left_events_ > 0) {
    log::warning("{}: {} events were not delivered; their sources will read or receive them again", label_,
                 left_events_);
  }
  close(lifetime_.guard([this, done = std::exchange(on_stopped_, nullptr)] {
    if (checkpointing_.is_active() && delivered() > std::max(saved_begin_, written_begin_)) {
      node_.report_unsaved(Error("{}: its cursor was not saved: {}; the next start repeats {} events", label_,
                                 checkpointing_.trouble(),
                                 delivered() - std::max(saved_begin_, written_begin_)));
    }
    done();
  }));
}

}  // namespace rollway::channels
