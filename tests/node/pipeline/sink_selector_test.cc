#include "node/pipeline/sink_selector.h"

#include <gtest/gtest.h>

namespace rollway::pipeline {
namespace {

const Instant kStart = Instant() + 1h;

SinkSelector failover(int failures = 1) {
  return SinkSelector(Json::object({{"type", "failover"},
                                    {"sinks", std::vector<std::string>{"a", "b", "c", "d"}},
                                    {"priority", Json::object({{"c", 5}, {"d", -5}})},
                                    {"failures", failures},
                                    {"max_penalty", 5000}}));
}

SinkSelector balance(const char* selector, bool backoff) {
  return SinkSelector(Json::object(
      {{"type", "load_balance"}, {"selector", selector}, {"backoff", backoff}, {"max_penalty", 5000}}));
}

std::string picks(SinkSelector& policy, const std::vector<Candidate>& candidates, int count,
                  Instant at = kStart) {
  std::string picked;
  for (int i = 0; i < count; ++i) {
    const std::optional<size_t> chosen = policy.choose(candidates, at);
    picked += chosen ? std::to_string(*chosen) : "-";
    if (chosen) policy.note_sent(*chosen);
  }
  return picked;
}

TEST(Failover, RanksByPriorityAndThenByOrder) {
  const SinkSelector policy = failover();
  EXPECT_GT(policy.rank("c"), policy.rank("d"));
  EXPECT_GT(policy.rank("d"), policy.rank("a"));
  EXPECT_GT(policy.rank("a"), policy.rank("b"));
}

TEST(Failover, WaitsForABusySinkButNotForATroubledOne) {
  SinkSelector policy = failover();
  EXPECT_EQ(picks(policy, {{1, true}, {2, true}}, 2), "11");
  EXPECT_EQ(picks(policy, {{1, true}, {2, false}}, 1), "-");
  EXPECT_EQ(picks(policy, {{1, true}, {2, false, true}}, 1), "0");
}

TEST(Failover, ReturnsToTheBetterSinkAfterItsRest) {
  SinkSelector policy = failover();
  std::vector<Candidate> candidates{{2, true}, {1, true}};
  policy.note_failure(candidates[0].health, kStart);
  EXPECT_EQ(picks(policy, candidates, 1, kStart + 999ms), "1");
  EXPECT_EQ(picks(policy, candidates, 1, kStart + 1s), "0");
}

TEST(Failover, RestsGrowToTheLimitOnceTheThresholdIsReached) {
  const SinkSelector policy = failover(3);
  Health health;
  for (const Millis expected : {0ms, 0ms, 1000ms, 2000ms, 4000ms, 5000ms, 5000ms}) {
    policy.note_failure(health, kStart);
    EXPECT_EQ(health.penalty, expected);
  }
}

TEST(Failover, UsesARestingSinkWhenThereIsNoOther) {
  SinkSelector policy = failover();
  std::vector<Candidate> candidates{{2, false, true}, {1, true}};
  policy.note_failure(candidates[1].health, kStart);
  EXPECT_EQ(picks(policy, candidates, 1), "-");
  EXPECT_EQ(picks(policy, candidates, 1, kStart + SinkSelector::kPause), "1");
}

TEST(Groups, WaitLongerWhenOneMemberAfterAnotherIsSilent) {
  const SinkSelector policy(Json::object({{"type", "failover"}, {"timeout", 1000}}));
  EXPECT_EQ(policy.timeout(0), 1s);
  EXPECT_EQ(policy.timeout(2), 4s);
  EXPECT_EQ(policy.timeout(1000), 64s);
  EXPECT_EQ(SinkSelector().timeout(0), std::nullopt);
}

TEST(LoadBalance, TakesTurnsAmongThoseThatAreReady) {
  SinkSelector policy = balance("round_robin", true);
  EXPECT_EQ(picks(policy, {{0, true}, {0, false}, {0, true}, {0, true}}, 6), "023023");
}

TEST(LoadBalance, RestsAFailedSinkOnlyWithBackoff) {
  for (const bool backoff : {true, false}) {
    SinkSelector policy = balance("round_robin", backoff);
    std::vector<Candidate> candidates{{0, true}, {0, true}};
    policy.note_failure(candidates[0].health, kStart);
    EXPECT_EQ(picks(policy, candidates, 4, kStart + 100ms), backoff ? "1111" : "0101");
  }
}

TEST(LoadBalance, RandomReachesEveryReadySinkAndNoOther) {
  SinkSelector policy = balance("random", true);
  const std::string picked = picks(policy, {{0, true}, {0, false}, {0, true}}, 200);
  EXPECT_EQ(picked.find_first_not_of("02"), std::string::npos);
  EXPECT_NE(picked.find("00"), std::string::npos);
  EXPECT_NE(picked.find("22"), std::string::npos);
}

}  // namespace
}  // namespace rollway::pipeline
