#include "node/sinks/requests/open_deliveries.h"

namespace rollway::sinks::requests {

Slice OpenDeliveries::add(Delivery delivery) {
  Slice slice = Slice::of(delivery.id, delivery.batch);
  open_.emplace(slice.delivery, Open{DeliveryOutcome(std::move(delivery)), slice.indices.size()});
  return slice;
}

void OpenDeliveries::deliver(const Slice& slice, size_t discarded, const Verdict& why) {
  delivered_ += slice.indices.size() - discarded;
  if (discarded > 0) {
    open_.at(slice.delivery).discarded[why.reason] += discarded;
    note_refused(why.reason, why.detail, discarded);
  }
  end(slice);
}

void OpenDeliveries::reject(const Slice& slice, const RejectionCause& cause) {
  DeliveryOutcome& outcome = open_.at(slice.delivery).outcome;
  for (const uint32_t index : slice.indices) outcome.reject(index, cause);
  note_refused(cause.reason, cause.detail, slice.indices.size());
  end(slice);
}

void OpenDeliveries::give_back(const Slice& slice) {
  DeliveryOutcome& outcome = open_.at(slice.delivery).outcome;
  for (const uint32_t index : slice.indices) outcome.mark_unsent(index);
  end(slice);
}

void OpenDeliveries::note_refused(const std::string& reason, const std::string& detail, size_t events) {
  refused_[reason] = {refused_[reason].events + static_cast<int64_t>(events), detail, epoch_millis()};
}

void OpenDeliveries::end(const Slice& slice) {
  size_t& events_left = open_.at(slice.delivery).events_left;
  events_left -= slice.indices.size();
  if (events_left > 0) return;
  const auto ended = open_.extract(slice.delivery);
  for (const auto& [reason, events] : ended.mapped().discarded)
    port_.count_discarded(ended.key(), reason, events);
  ended.mapped().outcome.settle(port_);
}

}  // namespace rollway::sinks::requests
