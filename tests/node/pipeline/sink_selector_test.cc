#include "node/pipeline/sink_selector.h"

#include <gtest/gtest.h>

namespace rollway::pipeline {
namespace {

const Instant kStart = Instant() + 1h;
const Candidate kReady{.is_ready = true};
const Candidate kBusy{};
const Candidate kDown{.has_trouble = true};

SinkSelector failover(int failures = 1) {
  return SinkSelector(Json::object({{"type", "failover"},
                                    {"sinks", std::vector<std::string>{"a", "b", "c", "d"}},
                                    {"priority", Json::object({{"c", 5}, {"d", -5}})},
                                    {"failures", failures},
                                    {"max_penalty", 5000}}));
}

SinkSelector balance(const char* order, bool backoff) {
  return SinkSelector(Json::object(
      {{"type", "load_balance"}, {"selector", order}, {"backoff", backoff}, {"max_penalty", 5000}}));
}

std::string picks(SinkSelector& selector, const std::vector<Candidate>& candidates, int count,
                  Instant at = kStart) {
  std::string picked;
  for (int i = 0; i < count; ++i) {
    const std::optional<size_t> chosen = selector.choose(candidates, at);
    picked += chosen ? std::to_string(*chosen) : "-";
    if (chosen) selector.note_sent(*chosen);
  }
  return picked;
}

TEST(Failover, RanksByPriorityAndThenByOrder) {
  const SinkSelector selector = failover();
  EXPECT_GT(selector.rank("c"), selector.rank("d"));
  EXPECT_GT(selector.rank("d"), selector.rank("a"));
  EXPECT_GT(selector.rank("a"), selector.rank("b"));
}

TEST(Failover, WaitsForABusySinkButNotForATroubledOne) {
  SinkSelector selector = failover();
  EXPECT_EQ(picks(selector, {kReady, kReady}, 2), "00");
  EXPECT_EQ(picks(selector, {kBusy, kReady}, 1), "-");
  EXPECT_EQ(picks(selector, {kDown, kReady}, 1), "1");
}

TEST(Failover, ReturnsToTheBetterSinkAfterItsPenalty) {
  SinkSelector selector = failover();
  std::vector<Candidate> candidates{kReady, kReady};
  selector.note_failure(candidates[0].health, kStart);
  EXPECT_EQ(picks(selector, candidates, 1, kStart + 749ms), "1");
  EXPECT_EQ(picks(selector, candidates, 1, kStart + 1s), "0");
}

TEST(Failover, PenaltiesGrowToTheLimitOnceTheThresholdIsReached) {
  const SinkSelector selector = failover(3);
  Health health;
  for (const Millis expected : {0ms, 0ms, 1000ms, 2000ms, 4000ms, 5000ms, 5000ms}) {
    selector.note_failure(health, kStart);
    const auto penalty = std::max(health.penalty_until, kStart) - kStart;
    EXPECT_EQ(penalty, expected);
  }
}

TEST(Failover, UsesAPenalisedSinkWhenThereIsNoOther) {
  SinkSelector selector = failover();
  std::vector<Candidate> candidates{kDown, kReady};
  selector.note_failure(candidates[1].health, kStart);
  EXPECT_EQ(picks(selector, candidates, 1), "-");
  EXPECT_EQ(picks(selector, candidates, 1, kStart + SinkSelector::kMinRetryDelay), "1");
}

TEST(Groups, WaitLongerWhenOneMemberAfterAnotherTimesOut) {
  const SinkSelector selector(Json::object({{"type", "failover"}, {"timeout", 1000}}));
  EXPECT_EQ(selector.timeout(0), 1s);
  EXPECT_EQ(selector.timeout(2), 4s);
  EXPECT_EQ(selector.timeout(1000), 64s);
  EXPECT_EQ(SinkSelector().timeout(0), std::nullopt);
}

TEST(LoadBalance, TakesTurnsAmongThoseThatAreReady) {
  SinkSelector selector = balance("round_robin", true);
  EXPECT_EQ(picks(selector, {kReady, kBusy, kReady, kReady}, 6), "023023");
}

TEST(LoadBalance, PenalisesAFailedSinkOnlyWithBackoff) {
  for (const bool backoff : {true, false}) {
    SinkSelector selector = balance("round_robin", backoff);
    std::vector<Candidate> candidates{kReady, kReady};
    selector.note_failure(candidates[0].health, kStart);
    EXPECT_EQ(picks(selector, candidates, 4, kStart + 100ms), backoff ? "1111" : "0101");
  }
}

TEST(LoadBalance, RandomReachesEveryReadySinkAndNoOther) {
  SinkSelector selector = balance("random", true);
  const std::string picked = picks(selector, {kReady, kBusy, kReady}, 200);
  EXPECT_EQ(picked.find_first_not_of("02"), std::string::npos);
  EXPECT_NE(picked.find("00"), std::string::npos);
  EXPECT_NE(picked.find("22"), std::string::npos);
}

}  // namespace
}  // namespace rollway::pipeline
