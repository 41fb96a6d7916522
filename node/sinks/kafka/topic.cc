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
size_t weight_of(const Record& record) {
  constexpr size_t kFraming = 16;
  return record.value.size() + kFraming + (record.extras == nullptr ? 0 : record.extras->key.size());
}

}  // namespace

void Topic::note_delivered() {
  if (window > 0) window = std::min(2 * window, ceiling > 0 ? ceiling / 2 : SIZE_MAX);
  failing_since.reset();
  block_backoff = 0ms;
}

void Topic::start_block(Verdict verdict, std::string why) {
  if (block) return;
  block = Block{verdict, std::move(why), now() + block_backoff};
  block_backoff = std::clamp(2 * block_backoff, kMinBlockBackoff, kMaxBlockBackoff);
}

void Topic::narrow(std::span<Record* const> records, Verdict verdict) {
  size_t weight = 0;
  size_t heaviest = 0;
  for (const Record* record : records) {
    weight += weight_of(*record);
    heaviest = std::max(heaviest, weight_of(*record));
  }
  window = weight / 2;
  narrowed_at = now();
  if (verdict != Verdict::kTooLarge || heaviest > weight / 2) return;
  if (ceiling == 0) {
    log::warning(
        R"(topic {} refused a request of {} as too large; set the property "batch.size" below its limit)",
        name, format_size(static_cast<int64_t>(weight)));
  }
  ceiling = weight;
}

std::vector<Record*> Topic::take_due() {
  if (since(narrowed_at) >= kCeilingLife) ceiling = 0;
  if (window >= kMaxWindow || (backlog.empty() && ceiling == 0)) window = 0;
  std::vector<Record*> due;
  for (size_t weight = 0; !backlog.empty();) {
    Record* const record = *backlog.begin();
    weight += weight_of(*record);
    if (window > 0 && weight > window && !due.empty()) break;
    due.push_back(record);
    backlog.erase(backlog.begin());
  }
  return due;
}

}  // namespace rollway::sinks::kafka
