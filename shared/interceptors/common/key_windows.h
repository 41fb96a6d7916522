#pragma once

#include <atomic>
#include <list>
#include <unordered_map>

#include "shared/interceptors/common/event_ids.h"
#include "shared/interceptors/common/options.h"

namespace rollway::interceptors {

inline int64_t max_memory_option(const topology::Options& owner) {
  return owner.option("max_memory", topology::Type::size(64 * 1024), "8MiB",
                      "Past this, the oldest keys are forgotten early, so their next events pass.");
}

// The event's own time, in milliseconds since 1970, if it has a `@timestamp`.
std::optional<int64_t> own_time(const Event& event, const Batch& batch);

// Counts the events of each key for one period from its first, and tells which are over a limit. It is the
// state of `throttle` and `dedupe`. One thread at a time may use it, but any may call next_expiry().
//
// Whenever it cannot be sure, it keeps an event. A backlog arrives much faster than it was written. So while
// the source is catching up, a key may use the limit of every period since the source fell behind.
class KeyWindows {
 public:
  struct Rules {
    int64_t limit = 1;
    Millis period{};
    size_t max_memory = 0;
    // Turns the first event that was left out into one that reports how many were. Without it there is no
    // report.
    std::function<void(Event& event, int64_t left_out, Context& context)> report;
  };

  // One event's claim.
  struct Claim {
    IdBits key{};
    // If set, the key's period goes by this time, which is the event's own.
    std::optional<int64_t> time;
  };

  // Seeds for the halves of a key. They are secret, so that nobody can write an event that passes for
  // another.
  const IdBits seeds = random_bits();

  // Whether the event is within the limit. It may add a report to the context.
  bool admit(const Claim& claim, const Event& event, const Rules& rules, Context& context);
  // As Interceptor::expire(). Call it at the start of each batch.
  void expire(const Rules& rules, Context& context, bool reports_all);
  std::optional<Instant> next_expiry(Millis period) const;

 private:
  struct Window {
    IdBits key{};
    Instant due_from;  // it is looked at one period after this
    Instant opened_at;
    std::optional<int64_t> time;  // the first event's own
    int64_t kept = 0;
    int64_t left_out = 0;
    std::string first_left_out;  // as an encoded batch
  };
  using Position = std::list<Window>::iterator;

  struct Hash {
    size_t operator()(const IdBits& key) const { return key[0]; }
  };

  int64_t allowance(const Window& window, const Rules& rules) const;
  void report(Window& window, const Rules& rules, Context& context);
  void close(Position window, const Rules& rules, Context& context);
  void publish_oldest();

  std::list<Window> windows_;  // by `due_from`
  std::unordered_map<IdBits, Position, Hash> by_key_;
  size_t bytes_ = 0;
  // For the current batch.
  Instant now_;
  std::optional<Instant> behind_since_;
  std::atomic<Instant> oldest_ = Instant::max();
};

}  // namespace rollway::interceptors
