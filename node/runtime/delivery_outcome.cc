#include "node/runtime/delivery_outcome.h"

#include <algorithm>

namespace rollway {

std::vector<Rejection> DeliveryOutcome::rejections() const {
  std::vector<Rejection> rejections;
  rejections.reserve(rejected_.size());
  for (const auto& [cause, indices] : rejected_) rejections.push_back({cause, select(indices)});
  return rejections;
}

void DeliveryOutcome::settle(SinkPort& port) const {
  port.settle(delivery_.id, unsent_.empty() ? nullptr : select(unsent_), rejections());
}

BatchPtr DeliveryOutcome::select(std::vector<size_t> indices) const {
  if (indices.size() == batch()->events.size()) return batch();
  std::ranges::sort(indices);
  std::vector<Event> events;
  events.reserve(indices.size());
  for (const size_t index : indices) events.push_back(batch()->events[index]);
  return Batch::part_of(batch(), std::move(events));
}

}  // namespace rollway
