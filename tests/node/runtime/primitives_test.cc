#include <gtest/gtest.h>

#include "node/runtime/ack_queue.h"
#include "node/runtime/balancer.h"
#include "node/runtime/delivery_outcome.h"
#include "node/runtime/shared_by_key.h"
#include "tests/support/scratch.h"

namespace rollway {
namespace {

TEST(AckQueue, ReleasesOnlyAnUnbrokenRunOfAcknowledgements) {
  const AckFlag first = std::make_shared<bool>(false);
  const AckFlag third = std::make_shared<bool>(false);
  AckQueue<char> queue;
  queue.push('a', first);
  queue.push('b', nullptr);
  queue.push('c', third);
  queue.push('d', std::make_shared<bool>(true));
  std::string released;
  const auto release = [&] { queue.pop_acknowledged([&](char name) { released += name; }); };
  release();
  EXPECT_EQ(released, "");
  *first = true;
  release();
  EXPECT_EQ(released, "ab");
  *third = true;
  release();
  EXPECT_EQ(released, "abcd");
  EXPECT_TRUE(queue.empty());
}

// Each letter is a member: Ready, Busy, or unhealthy and either ready (u) or not (x). Returns the picks.
std::string picks(Balancer::Strategy strategy, std::string_view states, std::vector<size_t> loads = {}) {
  loads.resize(states.size());
  std::vector<Balancer::Member> members;
  for (const char state : states)
    members.push_back({state == 'R' || state == 'u', state == 'R' || state == 'B', loads[members.size()]});
  Balancer balancer(strategy);
  std::string picked;
  for (int i = 0; i < 4; ++i) {
    const std::optional<size_t> chosen = balancer.choose(members);
    picked += chosen ? std::to_string(*chosen) : "-";
    if (chosen) balancer.note_sent(*chosen);
  }
  return picked;
}

TEST(Balancer, FailoverWaitsForTheFirstHealthyMember) {
  EXPECT_EQ(picks(Balancer::Strategy::kFailover, "uRR"), "1111");
  EXPECT_EQ(picks(Balancer::Strategy::kFailover, "uBR"), "----");
  EXPECT_EQ(picks(Balancer::Strategy::kFailover, "xuu"), "1111");
  EXPECT_EQ(picks(Balancer::Strategy::kFailover, ""), "----");
}

TEST(Balancer, SpreadsOverTheHealthyMembersThatAreReady) {
  EXPECT_EQ(picks(Balancer::Strategy::kRoundRobin, "RuBR"), "0303");
  EXPECT_EQ(picks(Balancer::Strategy::kRoundRobin, "uxu"), "0202");
  EXPECT_EQ(picks(Balancer::Strategy::kRandom, "uBRx"), "2222");
  EXPECT_EQ(picks(Balancer::Strategy::kLeastLoaded, "RRR", {1, 2, 1}), "0202");
}

struct RecordingPort : SinkPort {
  void settle(uint64_t /*id*/, BatchPtr rest, std::vector<Rejection> rejected) override {
    unsent = std::move(rest);
    rejections = std::move(rejected);
  }
  void set_trouble(const std::optional<Error>& /*trouble*/) override {}
  void wake() override {}

  BatchPtr unsent;
  std::vector<Rejection> rejections;
};

std::string bodies_of(const BatchPtr& batch) {
  std::string bodies;
  for (const Event& event : batch->events) bodies += event.body;
  return bodies;
}

TEST(DeliveryOutcome, KeepsTheOrderOfEventsThatAreMarkedOutOfOrder) {
  const auto batch = std::make_shared<Batch>();
  batch->events = {{"a"}, {"b"}, {"c"}, {"d"}, {"e"}, {"f"}};
  RecordingPort port;
  DeliveryOutcome outcome({1, batch});
  outcome.settle(port);
  EXPECT_EQ(port.unsent, nullptr);
  EXPECT_TRUE(port.rejections.empty());

  outcome.mark_unsent(5);
  outcome.mark_unsent(1);
  outcome.reject(4, {"too_large", "why"});
  outcome.reject(2, {"missing_topic", "why", "logs"});
  outcome.reject(0, {"too_large", "why"});
  outcome.settle(port);
  EXPECT_EQ(bodies_of(port.unsent), "bf");
  ASSERT_EQ(port.rejections.size(), 2U);
  EXPECT_EQ(port.rejections[0].cause.awaits, "logs");
  EXPECT_EQ(bodies_of(port.rejections[1].batch), "ae");
}

TEST(SharedByKey, SharesAnObjectOnlyWhileSomethingHoldsIt) {
  const Scratch scratch;
  Node node(Settings{.data_dir = scratch.path()});
  int made = 0;
  const auto get = [&](const std::string& key) {
    return node.resource<SharedByKey<int>>().get(key, [&] { return std::make_shared<int>(++made); });
  };
  std::shared_ptr<int> held = get("a");
  EXPECT_EQ(get("a"), held);
  EXPECT_EQ(*get("b"), 2);
  held.reset();
  EXPECT_EQ(*get("a"), 3);
}

TEST(DeferredCall, RunsOnceAndNeverAfterDestruction) {
  Loop loop;
  int calls = 0;
  std::optional<DeferredCall> call(std::in_place, loop, [&] { ++calls; });
  const auto turn = [&] {
    bool has_turned = false;
    loop.post([&] { has_turned = true; });
    return loop.run_until([&] { return has_turned; }, 60s);
  };
  call->schedule();
  call->schedule();
  EXPECT_EQ(calls, 0);
  ASSERT_TRUE(turn());
  EXPECT_EQ(calls, 1);
  call->schedule();
  call.reset();
  ASSERT_TRUE(turn());
  EXPECT_EQ(calls, 1);
}

}  // namespace
}  // namespace rollway
