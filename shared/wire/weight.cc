#include "shared/wire/batch_encoding.h"
#include "shared/wire/layout.h"

namespace rollway::wire {

size_t weigh_value(Value value) {
  size_t weight = value.text().size();
  for (const Value& item : value.items()) weight += kValueWeight + weigh_value(item);
  for (const Member& member : value.members()) {
    weight += kValueWeight + member.key.size() + weigh_value(member.value);
  }
  return weight;
}

size_t weigh_batch(const Batch& batch) {
  Scale scale;
  size_t weight = kBatchWeight;
  for (const Event& event : batch.events) weight += scale.weigh(event);
  return weight;
}

std::vector<BatchPtr> split_batch(const BatchPtr& batch, size_t limit) {
  std::vector<BatchPtr> parts;
  Scale scale;
  size_t weight = kBatchWeight;
  auto start = batch->events.begin();
  for (auto event = start; event != batch->events.end(); ++event) {
    const size_t added = scale.weigh(*event);
    if (weight + added > limit && event != start) {
      parts.push_back(Batch::part_of(batch, {start, event}));
      start = event;
      weight = kBatchWeight;
    }
    weight += added;
  }
  if (parts.empty()) return {batch};
  parts.push_back(Batch::part_of(batch, {start, batch->events.end()}));
  return parts;
}

}  // namespace rollway::wire
