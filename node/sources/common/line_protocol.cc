#include "node/sources/common/line_protocol.h"

namespace rollway::sources {

bool LineProtocol::take(std::string_view& input, bool is_at_end) {
  constexpr size_t kMaxEvents = 4096;
  const size_t limit = max_size();
  std::vector<Framer::Message> messages;
  while (messages.size() < kMaxEvents) {
    const std::optional<Framer::Message> message = framer_.next(input, limit, is_at_end);
    if (!message) break;
    if (message->is_truncated) connection_.drop("too_large", 1);
    messages.push_back(*message);
  }
  if (messages.empty()) return false;
  auto batch = std::make_unique<Batch>();
  batch->events.reserve(messages.size());
  std::string response = fill(*batch, messages);
  connection_.emit(std::move(batch), std::move(response));
  return messages.size() == kMaxEvents;
}

}  // namespace rollway::sources
