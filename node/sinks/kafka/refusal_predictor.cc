#include "node/sinks/kafka/refusal_predictor.h"

#include <algorithm>

namespace rollway::sinks::kafka {
namespace {

constexpr Millis kMaxRuleAge = 1s;
constexpr Millis kMaxRuleIdle = 200ms;
// Brokers have other reasons to find a record invalid, so a few that lack a key prove nothing.
constexpr size_t kMinKeyless = 3;

// 0 stands for the time of sending.
int64_t timestamp_of(const Record& record) { return record.extras == nullptr ? 0 : record.extras->timestamp; }

bool lacks_key(const Record* record) { return !record->has_key(); }

}  // namespace

void RefusalPredictor::note_accepted(std::span<Record* const> records, int64_t wall) {
  const int64_t timestamp = timestamp_of(*records.back());
  accepted_timestamp_ = timestamp == 0 ? wall : timestamp;
  if (!has_accepted_keyless_) has_accepted_keyless_ = std::any_of(records.begin(), records.end(), lacks_key);
}

void RefusalPredictor::note_refused(std::span<Record* const> records, Verdict verdict, Instant at,
                                    int64_t wall) {
  if (!accepted_timestamp_ || verdict == Verdict::kTooLarge) return;
  if (!refresh(at)) rules_ = Rules{.learnt_at = at};
  rules_->used_at = at;
  if (verdict == Verdict::kInvalid) {
    rules_->needs_key |= !has_accepted_keyless_ && records.size() >= kMinKeyless &&
                         std::all_of(records.begin(), records.end(), lacks_key);
    return;
  }
  for (const Record* record : records) {
    // A request has one verdict, so a record without a key may have been refused for that instead.
    const int64_t timestamp = timestamp_of(*record);
    if (timestamp == 0 || (lacks_key(record) && !has_accepted_keyless_)) continue;
    // This node's clock may be wrong, and the accepted record may be old by now. Both must agree.
    if (timestamp > std::max(wall, *accepted_timestamp_))
      rules_->too_new = std::min(rules_->too_new, timestamp);
    if (timestamp < std::min(wall, *accepted_timestamp_))
      rules_->too_old = std::max(rules_->too_old, timestamp);
  }
}

bool RefusalPredictor::refresh(Instant at) {
  if (rules_ && (at - rules_->learnt_at >= kMaxRuleAge || at - rules_->used_at >= kMaxRuleIdle))
    rules_.reset();
  return rules_.has_value();
}

std::optional<Verdict> RefusalPredictor::predict(const Record& record, Instant at) {
  if (!rules_) return std::nullopt;
  const int64_t timestamp = timestamp_of(record);
  const bool is_out_of_range =
      timestamp != 0 && (timestamp <= rules_->too_old || timestamp >= rules_->too_new);
  const bool misses_key = rules_->needs_key && !record.has_key();
  if (!is_out_of_range && !misses_key) return std::nullopt;
  rules_->used_at = at;
  return is_out_of_range ? Verdict::kBadTimestamp : Verdict::kInvalid;
}

}  // namespace rollway::sinks::kafka
