#pragma once

#include <optional>
#include <random>
#include <span>

namespace rollway {

// Picks the destination of the next batch: a sink of a group, or a host of a sink. It does no I/O.
// Unhealthy members are used only while no member is healthy.
class Balancer {
 public:
  enum class Strategy {
    kFailover,  // the first healthy member. If that one is busy, the batch waits for it
    kRoundRobin,
    kRandom,
    kLeastLoaded,  // members with equal loads take turns
  };

  struct Member {
    bool is_ready = false;    // it can take a batch now
    bool is_healthy = false;  // it can be expected to deliver, now or when it is less busy
    size_t load = 0;
  };

  explicit Balancer(Strategy strategy)
      : strategy_(strategy), random_(strategy == Strategy::kRandom ? std::random_device()() : 1) {}

  // `members` are in order of preference. Returns an index, or nullopt to wait.
  std::optional<size_t> choose(std::span<const Member> members) const;
  // The chosen member was given a batch.
  void note_sent(size_t index) { next_ = index + 1; }

 private:
  Strategy strategy_;
  size_t next_ = 0;
  mutable std::minstd_rand random_;
};

}  // namespace rollway
