#include "node/sinks/common/concurrency_limit.h"

#include <gtest/gtest.h>

namespace rollway::sinks {
namespace {

class ConcurrencyLimitTest : public testing::Test {
 protected:
  // Rounds of requests under a backlog, at a server that handles `parallel` at once. Returns the highest
  // limit.
  size_t run(int rounds, Millis time, size_t parallel) {
    size_t highest = 0;
    for (int round = 0; round < rounds; ++round) {
      const size_t requests = limit_.value();
      const Instant sent_at = at_;
      at_ += time * std::max(requests, parallel) / parallel;
      for (size_t i = 0; i < requests; ++i) limit_.note_success(sent_at, at_, 1000, true);
      highest = std::max(highest, limit_.value());
    }
    return highest;
  }

  ConcurrencyLimit limit_{16, 10ms};
  Instant at_ = Instant() + 1h;
};

TEST_F(ConcurrencyLimitTest, StaysAtOneForANearServer) { EXPECT_EQ(run(100, 2ms, 100), 1); }

TEST_F(ConcurrencyLimitTest, GrowsByOneEachRoundTripUpToItsMaximum) {
  EXPECT_EQ(run(5, 100ms, 100), 6);
  EXPECT_EQ(run(50, 100ms, 100), 16);
}

TEST_F(ConcurrencyLimitTest, StopsNearWhatTheServerHandles) {
  EXPECT_EQ(run(100, 100ms, 4), 6);
  run(30, 100ms, 1);
  EXPECT_LE(limit_.value(), 2);
}

TEST_F(ConcurrencyLimitTest, DoesNotGrowWithoutABacklog) {
  limit_.note_success(at_, at_ + 1s, 1000, false);
  EXPECT_EQ(limit_.value(), 1);
}

TEST_F(ConcurrencyLimitTest, HalvesOnceForRequestsThatFailTogetherAndThenWaits) {
  run(50, 100ms, 100);
  for (int i = 0; i < 16; ++i) limit_.note_overload(at_, at_ + 1ms);
  at_ += 1ms;
  EXPECT_EQ(run(49, 100ms, 100), 8);
  EXPECT_EQ(run(20, 100ms, 100), 16);
}

}  // namespace
}  // namespace rollway::sinks
