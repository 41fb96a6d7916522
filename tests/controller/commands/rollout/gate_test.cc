#include "controller/commands/rollout/gate.h"

#include <gtest/gtest.h>

#include "controller/commands/rollout/driver.h"

namespace rollway::commands {
namespace {

using status::Events;
using enum GateResult::Kind;

// A node that writes a status each second, and a rollout of version 2 with a bake of 3 s.
class GateTest : public testing::Test {
 protected:
  GateTest() {
    node_.live = std::make_shared<zookeeper::Znode>();
    node_.is_current = true;
    node_.status = from_json<status::Node>(
        Json::parse(R"({"at": 100000, "started": 1, "crashes": 0, "topologies": {"web": {
        "desired": 1, "running": 1, "state": "running", "events": {"in": 1000, "out": 1000},
        "sinks": {"out": {"out": 1000, "in_flight": 0, "last_ack": 100000}}}}})"));
  }

  status::Topology& web() { return node_.status.topologies["web"]; }
  status::Sink& sink() { return web().sinks["out"]; }

  void begin(bool is_silent = false) {
    const fleet::RolloutPolicy policy{.bake_ms = 3s, .stall_limit_ms = 5s};
    gate_.emplace("web", fleet::Rollout{"r2", {2, ""}, {}, policy}, baseline_of(node_, "web", is_silent));
  }

  void take_up() {
    web().rollout = "r2";
    web().desired = 2;
    web().running = 2;
  }

  // Seconds in each of which 100 events come in, and `fate` counts `count` of them.
  GateResult run(int seconds, int64_t Events::* fate = &Events::out, int64_t count = 100) {
    for (int second = 0; second < seconds; ++second) {
      *node_.status.at += 1000;
      web().events.in += 100;
      web().events.*fate += count;
      if (fate == &Events::out) sink().out += count;
      if (fate == &Events::queued) sink().in_flight += count;
      ++node_.status_change;
      if (gate_) gate_->evaluate(&node_);
    }
    return gate_ ? gate_->result() : GateResult();
  }

  model::NodeReport node_;
  std::optional<Gate> gate_;
};

TEST_F(GateTest, ANodePassesAfterDeliveringForTheBake) {
  begin();
  EXPECT_EQ(run(5).kind, kLoading);
  take_up();
  sink().in_flight = 50;
  EXPECT_EQ(run(3).kind, kBaking);
  EXPECT_EQ(run(1).kind, kPassed);
  EXPECT_EQ(gate_->result().reason, "");
}

TEST_F(GateTest, APlannedRestartIsNoticedAndBeginsTheBakeAgain) {
  begin();
  take_up();
  EXPECT_EQ(run(3).kind, kBaking);
  EXPECT_EQ(gate_->started(), 1);
  node_.status.started = 2;
  EXPECT_EQ(run(3).kind, kBaking);
  EXPECT_EQ(gate_->started(), 2);
  EXPECT_EQ(run(1).kind, kPassed);
}

TEST_F(GateTest, AStatusOfAnEarlierSessionOrRolloutPassesNothing) {
  begin();
  take_up();
  node_.is_current = false;
  EXPECT_EQ(run(9).kind, kLoading);
  node_.is_current = true;
  web().rollout = "r1";
  EXPECT_EQ(run(9).kind, kLoading);
}

TEST_F(GateTest, ASinkThatSilentlyStopsAcknowledgingFailsEvenAfterThePass) {
  begin();
  take_up();
  EXPECT_EQ(run(4).kind, kPassed);
  EXPECT_TRUE(run(1, &Events::queued).is_in_doubt);
  EXPECT_EQ(run(5, &Events::queued).reason, "sinks.out has not delivered for 5s: 600 events unacknowledged");
}

TEST_F(GateTest, AStallHoldsTheBakeUpAndMayPass) {
  begin();
  take_up();
  EXPECT_EQ(run(5, &Events::queued).kind, kBaking);
  EXPECT_EQ(run(1).kind, kPassed);
}

TEST_F(GateTest, ASinkThatWasStuckBeforeIsExcusedAlsoUnderANewName) {
  run(5, &Events::queued);
  begin();
  take_up();
  web().sinks = {{"renamed", sink()}};
  web().reload = status::Reload{.added = {"sinks.renamed"}};
  EXPECT_EQ(run(9, &Events::in, 0).reason, "sinks.renamed was failing before, and still is");
}

TEST_F(GateTest, AQuietSinkCaughtWithAnEventInFlightIsNotExcused) {
  run(5, &Events::filtered);
  run(1, &Events::queued, 1);
  web().recent = status::Recent{.in = 1};
  begin();
  take_up();
  EXPECT_EQ(run(9, &Events::queued).kind, kFailed);
}

TEST_F(GateTest, AJumpInDropsFailsWithoutWaitingForTheBake) {
  begin();
  take_up();
  web().dropped["unrouted"] = 20;
  EXPECT_EQ(run(1, &Events::dropped, 20).reason,
            "20 of 100 events were dropped or became dead letters (unrouted), against 0.0% before");
}

TEST_F(GateTest, LossesThatGoOnAsBeforeAreNoJump) {
  web().recent = status::Recent{.in = 100, .dropped = 20};
  begin();
  take_up();
  EXPECT_EQ(run(4, &Events::dropped, 25).kind, kPassed);
  EXPECT_EQ(run(4, &Events::dropped, 100).kind, kFailed);
}

TEST_F(GateTest, AFilterThatLetsNothingThroughPassesAsUnproven) {
  begin();
  take_up();
  EXPECT_EQ(run(4, &Events::filtered).kind, kPassed);
  EXPECT_EQ(gate_->result().reason, "it delivered none of what it read");
}

TEST_F(GateTest, APlannedRestartBakesAnewAndACrashFails) {
  begin();
  take_up();
  run(3);
  node_.status.started = 2;
  EXPECT_EQ(run(3).kind, kBaking);
  node_.status.crashes = 1;
  EXPECT_EQ(run(1).kind, kFailed);
}

TEST_F(GateTest, ANodeThatWasSilentIsExcusedOnlyUntilItAnswers) {
  begin(true);
  const zookeeper::ZnodePtr live = std::exchange(node_.live, nullptr);
  EXPECT_EQ(run(1).kind, kLeft);
  node_.live = live;
  node_.status.crashes = 1;
  take_up();
  EXPECT_EQ(run(1).kind, kBaking);
  node_.live = nullptr;
  EXPECT_EQ(run(1).kind, kFailed);
}

std::vector<size_t> waves_of(const fleet::RolloutPolicy& policy, size_t members) {
  std::vector<size_t> waves;
  for (size_t passed = 0; passed < members; passed += waves.back()) {
    waves.push_back(std::min(members - passed, wave_size(policy, passed, members)));
  }
  return waves;
}

TEST(Waves, GrowOrKeepTheSizeAskedFor) {
  using Sizes = std::vector<size_t>;
  EXPECT_EQ(waves_of({}, 1000), (Sizes{1, 4, 20, 100, 500, 375}));
  EXPECT_EQ(waves_of({.canaries = 2, .batch = 3}, 9), (Sizes{2, 3, 3, 1}));
  EXPECT_EQ(waves_of({.canaries = 0, .batch = 50, .batch_is_percent = true}, 10), (Sizes{5, 5}));
  EXPECT_EQ(waves_of({.batch = 1, .batch_is_percent = true}, 3), (Sizes{1, 1, 1}));
  EXPECT_EQ(waves_of({.all_at_once = true}, 1000), (Sizes{1000}));
}

TEST(Waves, TheCanaryIsHealthyAndBusy) {
  model::Nodes nodes;
  for (const auto& [id, status] :
       {std::pair{"failing", R"({"recent": {"out": 9}, "sinks": {"a": {"trouble": "x"}}})"},
        {"idle", "{}"},
        {"working", R"({"recent": {"out": 9}})"}}) {
    nodes[id].is_current = true;
    nodes[id].status.topologies["web"] = from_json<status::Topology>(Json::parse(status));
  }
  EXPECT_EQ(choose_wave({"failing", "idle", "working"}, 2, nodes, "web"),
            (std::vector<std::string>{"working", "idle"}));
}

}  // namespace
}  // namespace rollway::commands
