#include "node/sinks/kafka/topic.h"

#include <algorithm>

#include "shared/log/log.h"

namespace rollway::sinks::kafka {
namespace {

// How long a broker's limit on requests is remembered. It may have been raised since.
constexpr Millis kTooLargeExpiry = 60s;
constexpr size_t kMaxSendLimit = 4 * kMiB;
constexpr Millis kMinBlockBackoff = 2s;
constexpr Millis kMaxBlockBackoff = 60s;

// Roughly what a record adds to a request, before compression.
size_t request_bytes(const Record& record) {
  constexpr size_t kFraming = 16;
  return record.value.size() + kFraming + (record.attributes == nullptr ? 0 : record.attributes->key.size());
}

}  // namespace

void Topic::note_delivered() {
  if (send_limit > 0)
    send_limit = std::min(2 * send_limit, too_large_bytes > 0 ? too_large_bytes / 2 : SIZE_MAX);
  failing_since.reset();
  block_backoff.reset();
}

void Topic::start_block(ProduceResult result, std::string_view why) {
  if (block) return;
  block = Block{result, std::string(why), now() + (block_backoff ? block_backoff->next() : 0ms)};
  if (!block_backoff) block_backoff.emplace(kMinBlockBackoff, kMaxBlockBackoff);
}

void Topic::halve_send_limit(std::span<Record* const> failed, ProduceResult result) {
  size_t bytes = 0;
  size_t largest = 0;
  for (const Record* record : failed) {
    bytes += request_bytes(*record);
    largest = std::max(largest, request_bytes(*record));
  }
  send_limit = bytes / 2;
  halved_at = now();
  // If one record is most of the request, the failure says little about the size of requests.
  if (result != ProduceResult::kTooLarge || largest > bytes / 2) return;
  if (too_large_bytes == 0) {
    log::warning(
        R"(topic {} refused a request of {} as too large; set the property "batch.size" below its limit)",
        name, format_size(static_cast<int64_t>(bytes)));
  }
  too_large_bytes = bytes;
}

std::vector<Record*> Topic::take_sendable() {
  if (since(halved_at) >= kTooLargeExpiry) too_large_bytes = 0;
  if (send_limit >= kMaxSendLimit || (backlog.empty() && too_large_bytes == 0)) send_limit = 0;
  std::vector<Record*> sendable;
  for (size_t bytes = 0; !backlog.empty();) {
    Record* const record = *backlog.begin();
    bytes += request_bytes(*record);
    if (send_limit > 0 && bytes > send_limit && !sendable.empty()) break;
    sendable.push_back(record);
    backlog.erase(backlog.begin());
  }
  return sendable;
}

}  // namespace rollway::sinks::kafka
