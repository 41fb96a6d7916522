#include "node/sinks/kafka/topic.h"

#include <algorithm>

#include "shared/log/log.h"

namespace rollway::sinks::kafka {
namespace {

// How long a broker's limit on requests is remembered. It may have been raised since.
constexpr Millis kCeilingLife = 60s;
constexpr size_t kMaxWindow = 4 * kMiB;
constexpr Millis kMinBlockBackoff = 2s;
constexpr Millis kMaxBlockBackoff = 60s;

// About what a record adds to a request, before compression.
size_t request_bytes(const Record& record) {
  constexpr size_t kFraming = 16;
  return record.value.size() + kFraming + (record.attributes == nullptr ? 0 : record.attributes->key.size());
}

}  // namespace

void Topic::note_delivered() {
  if (window > 0) window = std::min(2 * window, ceiling > 0 ? ceiling / 2 : SIZE_MAX);
  failing_since.reset();
  block_backoff = 0ms;
}

void Topic::start_block(ProduceResult result, std::string why) {
  if (block) return;
  block = Block{result, std::move(why), now() + block_backoff};
  block_backoff = std::clamp(2 * block_backoff, kMinBlockBackoff, kMaxBlockBackoff);
}

void Topic::halve_send_limit(std::span<Record* const> records, ProduceResult result) {
  size_t weight = 0;
  size_t heaviest = 0;
  for (const Record* record : records) {
    weight += request_bytes(*record);
    heaviest = std::max(heaviest, request_bytes(*record));
  }
  window = weight / 2;
  halved_at = now();
  if (result != ProduceResult::kTooLarge || heaviest > weight / 2) return;
  if (ceiling == 0) {
    log::warning(
        R"(topic {} refused a request of {} as too large; set the property "batch.size" below its limit)",
        name, format_size(static_cast<int64_t>(weight)));
  }
  ceiling = weight;
}

std::vector<Record*> Topic::take_sendable() {
  if (since(halved_at) >= kCeilingLife) ceiling = 0;
  if (window >= kMaxWindow || (backlog.empty() && ceiling == 0)) window = 0;
  std::vector<Record*> due;
  for (size_t weight = 0; !backlog.empty();) {
    Record* const record = *backlog.begin();
    weight += request_bytes(*record);
    if (window > 0 && weight > window && !due.empty()) break;
    due.push_back(record);
    backlog.erase(backlog.begin());
  }
  return due;
}

}  // namespace rollway::sinks::kafka
