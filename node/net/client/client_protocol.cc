#include "node/net/client/client_protocol.h"

#include <utility>

namespace rollway::net {

std::vector<BatchPtr> ClientProtocol::split(const BatchPtr& batch) const {
  std::vector<BatchPtr> parts;
  std::vector<Event> events;
  size_t bytes = 0;
  for (const Event& event : batch->events) {
    if (events.size() == max_events_ || (!events.empty() && bytes + event.body.size() > size_t{kMiB})) {
      parts.push_back(Batch::part_of(batch, std::exchange(events, {})));
      bytes = 0;
    }
    events.push_back(event);
    bytes += event.body.size();
  }
  if (parts.empty()) return {batch};
  parts.push_back(Batch::part_of(batch, std::move(events)));
  return parts;
}

}  // namespace rollway::net
