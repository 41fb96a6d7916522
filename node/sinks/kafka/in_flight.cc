#include "node/sinks/kafka/in_flight.h"

namespace rollway::sinks::kafka {

InFlightDelivery::InFlightDelivery(BatchPtr given)
    : batch(std::move(given)), records(batch->events.size()), open(records.size()) {}

void InFlightDelivery::deliver(Record& record) {
  record.topic = nullptr;
  --open;
}

void InFlightDelivery::reject(Record& record, const Refusal& refusal) {
  rejected_[refusal].push_back(batch->events[&record - records.data()]);
  deliver(record);
}

BatchPtr InFlightDelivery::unsent() const {
  if (open == 0) return nullptr;
  if (open == records.size()) return batch;
  std::vector<Event> events;
  for (size_t i = 0; i < records.size(); ++i) {
    if (records[i].topic != nullptr) events.push_back(batch->events[i]);
  }
  return Batch::part_of(batch, std::move(events));
}

std::vector<Rejection> InFlightDelivery::rejections() const {
  std::vector<Rejection> rejections;
  rejections.reserve(rejected_.size());
  for (const auto& [refusal, events] : rejected_) {
    rejections.push_back({{refusal.reason, refusal.detail,
                           refusal.awaits.empty() ? std::nullopt : std::optional(refusal.awaits)},
                          Batch::part_of(batch, events)});
  }
  return rejections;
}

}  // namespace rollway::sinks::kafka
