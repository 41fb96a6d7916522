#include "shared/interceptors/common/key_windows.h"

#include <algorithm>

#include "shared/text/template.h"
#include "shared/wire/batch_encoding.h"

namespace rollway::interceptors {
namespace {

// A window, its place in the list and in the table, and the allocator's share.
constexpr size_t kWindowSize = 192;

}  // namespace

std::optional<int64_t> own_time(const Event& event, const Batch& batch) {
  if (event.fields.find("@timestamp") == nullptr) return std::nullopt;
  // The time of receipt, whether it stands in for a bad value or a step wrote it, says nothing of a backlog's
  // age.
  const int64_t time = text::event_time(event, batch);
  return time != batch.received ? std::optional(time) : std::nullopt;
}

bool KeyWindows::admit(const Claim& claim, const Event& event, const Rules& rules, Context& context) {
  auto found = by_key_.find(claim.key);
  if (found != by_key_.end() && claim.time && found->second->time &&
      std::abs(*claim.time - *found->second->time) >= rules.period.count()) {
    close(found->second, rules, context);
    found = by_key_.end();
  }
  if (found == by_key_.end()) {
    found = by_key_.emplace(claim.key, windows_.insert(windows_.end(), {claim.key, now_, now_, claim.time}))
                .first;
    bytes_ += kWindowSize;
    if (windows_.size() == 1) publish_oldest();
  }
  Window& window = *found->second;
  const bool is_kept = window.kept < rules.limit || window.kept < allowance(window, rules);
  if (is_kept) {
    ++window.kept;
  } else if (window.left_out++ == 0 && rules.report) {
    Batch first;
    derive_identity(first.events.emplace_back(event), UINT64_MAX, context);
    wire::encode_batch(first, wire::Compression::kNone, window.first_left_out);
    window.first_left_out.shrink_to_fit();
    bytes_ += window.first_left_out.size();
  }
  context.has_held_back |= !is_kept;
  // The newest window stays whatever its size, or one large event would turn the limit off.
  while (bytes_ > rules.max_memory && windows_.size() > 1) close(windows_.begin(), rules, context);
  return is_kept;
}

int64_t KeyWindows::allowance(const Window& window, const Rules& rules) const {
  if (window.time || !behind_since_) return rules.limit;
  const int64_t periods = 1 + (now_ - std::min(*behind_since_, window.opened_at)) / rules.period;
  return periods > INT64_MAX / std::max<int64_t>(rules.limit, 1) ? INT64_MAX : rules.limit * periods;
}

void KeyWindows::expire(const Rules& rules, Context& context, bool reports_all) {
  now_ = now();
  behind_since_.reset();
  if (context.behind_since)
    behind_since_ = now_ - Millis(std::max<int64_t>(epoch_millis() - *context.behind_since, 0));
  while (!windows_.empty() && now_ - windows_.front().due_from >= rules.period) {
    if (!behind_since_ || windows_.front().time) {
      close(windows_.begin(), rules, context);
      continue;
    }
    // It must remember how much of the allowance it has used.
    report(windows_.front(), rules, context);
    windows_.front().due_from = now_;
    windows_.splice(windows_.end(), windows_, windows_.begin());
  }
  if (reports_all) {
    for (Window& window : windows_) report(window, rules, context);
  }
  std::ranges::reverse(context.made);
  publish_oldest();
}

void KeyWindows::report(Window& window, const Rules& rules, Context& context) {
  const int64_t left_out = std::exchange(window.left_out, 0);
  const std::string encoded = std::exchange(window.first_left_out, {});
  bytes_ -= encoded.size();
  if (encoded.empty() || !rules.report) return;
  Event event =
      context.pinned.emplace_back(wire::decode_batch(encoded, wire::kMaxEncodedBatchSize))->events.front();
  rules.report(event, left_out, context);
  context.made.push_back({event, context.step_number, {.is_derived = true}});
}

void KeyWindows::close(Position window, const Rules& rules, Context& context) {
  report(*window, rules, context);
  by_key_.erase(window->key);
  windows_.erase(window);
  bytes_ -= kWindowSize;
}

void KeyWindows::publish_oldest() { oldest_ = windows_.empty() ? Instant::max() : windows_.front().due_from; }

std::optional<Instant> KeyWindows::next_expiry(Millis period) const {
  const Instant oldest = oldest_;
  return oldest == Instant::max() ? std::nullopt : std::optional(oldest + period);
}

}  // namespace rollway::interceptors
