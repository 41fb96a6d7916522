#include "node/sinks/kafka/rejection_predictor.h"

#include <algorithm>

namespace rollway::sinks::kafka {
namespace {

constexpr Millis kMaxRuleAge = 1s;
constexpr Millis kMaxRuleIdle = 200ms;
// Brokers have other reasons to find a record invalid, so a few that lack a key prove nothing.
constexpr size_t kMinKeyless = 3;

int64_t timestamp_of(const Record& record) {
  return record.attributes == nullptr ? 0 : record.attributes->timestamp;
}

bool lacks_key(const Record* record) { return !record->has_key(); }

}  // namespace

void RejectionPredictor::note_accepted(std::span<Record* const> records, int64_t wall_time) {
  const int64_t timestamp = timestamp_of(*records.back());
  accepted_timestamp_ = timestamp == 0 ? wall_time : timestamp;
  if (!has_accepted_keyless_) has_accepted_keyless_ = std::ranges::any_of(records, lacks_key);
}

void RejectionPredictor::note_rejected(std::span<Record* const> records, ProduceResult result, Instant at,
                                       int64_t wall_time) {
  if (!accepted_timestamp_ || result == ProduceResult::kTooLarge) return;
  if (!refresh(at)) rules_ = Rules{.learned_at = at};
  rules_->used_at = at;
  if (result == ProduceResult::kInvalid) {
    rules_->needs_key |=
        !has_accepted_keyless_ && records.size() >= kMinKeyless && std::ranges::all_of(records, lacks_key);
    return;
  }
  for (const Record* record : records) {
    // A request has only one result, so a record without a key may have been rejected for that instead.
    const int64_t timestamp = timestamp_of(*record);
    if (timestamp == 0 || (lacks_key(record) && !has_accepted_keyless_)) continue;
    // This node's clock may be wrong, and the accepted record may be old by now. Both must agree.
    if (timestamp > std::max(wall_time, *accepted_timestamp_))
      rules_->too_new = std::min(rules_->too_new, timestamp);
    if (timestamp < std::min(wall_time, *accepted_timestamp_))
      rules_->too_old = std::max(rules_->too_old, timestamp);
  }
}

bool RejectionPredictor::refresh(Instant at) {
  if (rules_ && (at - rules_->learned_at >= kMaxRuleAge || at - rules_->used_at >= kMaxRuleIdle))
    rules_.reset();
  return rules_.has_value();
}

std::optional<ProduceResult> RejectionPredictor::predict(const Record& record, Instant at) {
  if (!rules_) return std::nullopt;
  const int64_t timestamp = timestamp_of(record);
  const bool is_out_of_range =
      timestamp != 0 && (timestamp <= rules_->too_old || timestamp >= rules_->too_new);
  const bool misses_key = rules_->needs_key && !record.has_key();
  if (!is_out_of_range && !misses_key) return std::nullopt;
  rules_->used_at = at;
  return is_out_of_range ? ProduceResult::kBadTimestamp : ProduceResult::kInvalid;
}

}  // namespace rollway::sinks::kafka
