#include "shared/event/batch.h"

namespace rollway {

std::unique_ptr<Batch> Batch::part_of(const BatchPtr& whole, std::vector<Event> events) {
  auto part = std::make_unique<Batch>();
  part->events = std::move(events);
  part->received = whole->received;
  part->origin = whole->origin;
  part->pin(whole, whole->footprint());
  return part;
}

void Batch::pin(std::shared_ptr<const void> owner, size_t bytes) {
  pinned_.push_back(std::move(owner));
  pinned_bytes_ += bytes;
}

size_t Batch::footprint() const {
  return sizeof(Batch) + events.capacity() * sizeof(Event) + arena.footprint() + pinned_bytes_;
}

}  // namespace rollway
