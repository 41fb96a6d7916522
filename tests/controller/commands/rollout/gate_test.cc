#include "controller/commands/rollout/gate.h"

#include <gtest/gtest.h>

#include "controller/commands/rollout/waves.h"

namespace rollway::commands {
namespace {

using enum GateResult::Kind;

// A node that writes a status each second, and a rollout of version 2 with a bake of 3 s.
class GateTest : public testing::Test {
 protected:
  GateTest() {
    node_.live = std::make_shared<zookeeper::Znode>();
    node_.is_current = true;
    node_.status = Json::parse(R"({"at": 100000, "started": 1, "crashes": 0, "topologies": {"web": {
        "desired": 1, "running": 1, "state": "running", "events": {"in": 1000, "out": 1000},
        "sinks": {"out": {"out": 1000, "in_flight": 0, "last_ack": 100000}}}}})");
  }

  Json& web() { return node_.status.at("topologies").at("web"); }
  Json& sink() { return web().at("sinks").at("out"); }
  static void add(Json& counter, int64_t amount) { counter = counter.integer() + amount; }

  void begin(bool is_silent = false) {
    const fleet::RolloutPolicy policy{.bake = 3s, .stall_limit = 5s};
    gate_.emplace("web", fleet::Rollout{"r2", {2, ""}, {}, policy}, health_before(node_, "web", is_silent));
  }

  void take_up() {
    web().set("rollout", "r2");
    web().set("desired", 2);
    web().set("running", 2);
  }

  // Seconds in each of which 100 events come in, and `fate` counts `count` of them.
  GateResult run(int seconds, const char* fate = "out", int64_t count = 100) {
    for (int second = 0; second < seconds; ++second) {
      add(node_.status.at("at"), 1000);
      add(web().at("events").at("in"), 100);
      add(web().at("events").at(fate), count);
      if (fate == std::string("out")) add(sink().at("out"), count);
      if (fate == std::string("queued")) add(sink().at("in_flight"), count);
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
  sink().set("in_flight", 50);
  EXPECT_EQ(run(3).kind, kBaking);
  EXPECT_EQ(run(1).kind, kPassed);
  EXPECT_EQ(gate_->result().reason, "");
}

TEST_F(GateTest, APlannedRestartIsNoticedAndBeginsTheBakeAgain) {
  begin();
  take_up();
  EXPECT_EQ(run(3).kind, kBaking);
  EXPECT_EQ(gate_->started(), 1);
  node_.status.set("started", 2);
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
  web().set("rollout", "r1");
  EXPECT_EQ(run(9).kind, kLoading);
}

TEST_F(GateTest, ASinkThatSilentlyStopsAcknowledgingFailsEvenAfterThePass) {
  begin();
  take_up();
  EXPECT_EQ(run(4).kind, kPassed);
  EXPECT_TRUE(run(1, "queued").is_in_doubt);
  EXPECT_EQ(run(5, "queued").reason, "sinks.out has not delivered for 5s: 600 events unacknowledged");
}

TEST_F(GateTest, AStallHoldsTheBakeUpAndMayPass) {
  begin();
  take_up();
  EXPECT_EQ(run(5, "queued").kind, kBaking);
  EXPECT_EQ(run(1).kind, kPassed);
}

TEST_F(GateTest, ASinkThatWasStuckBeforeIsExcusedAlsoUnderANewName) {
  run(5, "queued");
  begin();
  take_up();
  web().at("sinks").members().front().key = "renamed";
  web().at("reload").at("added").push("sinks.renamed");
  EXPECT_EQ(run(9, "in", 0).reason, "sinks.renamed was failing before, and still is");
}

TEST_F(GateTest, AQuietSinkCaughtWithAnEventInFlightIsNotExcused) {
  run(5, "filtered");
  run(1, "queued", 1);
  web().at("recent").set("in", 1);
  begin();
  take_up();
  EXPECT_EQ(run(9, "queued").kind, kFailed);
}

TEST_F(GateTest, AJumpInDropsFailsWithoutWaitingForTheBake) {
  begin();
  take_up();
  web().at("dropped").set("unrouted", 20);
  EXPECT_EQ(run(1, "dropped", 20).reason,
            "20 of 100 events were dropped or became dead letters (unrouted), against 0.0% before");
}

TEST_F(GateTest, LossesThatGoOnAsBeforeAreNoJump) {
  web().set("recent", Json::object({{"in", 100}, {"dropped", 20}}));
  begin();
  take_up();
  EXPECT_EQ(run(4, "dropped", 25).kind, kPassed);
  EXPECT_EQ(run(4, "dropped", 100).kind, kFailed);
}

TEST_F(GateTest, AFilterThatLetsNothingThroughPassesAsUnproven) {
  begin();
  take_up();
  EXPECT_EQ(run(4, "filtered").kind, kPassed);
  EXPECT_EQ(gate_->result().reason, "it delivered none of what it read");
}

TEST_F(GateTest, APlannedRestartBakesAnewAndACrashFails) {
  begin();
  take_up();
  run(3);
  node_.status.set("started", 2);
  EXPECT_EQ(run(3).kind, kBaking);
  node_.status.set("crashes", 1);
  EXPECT_EQ(run(1).kind, kFailed);
}

TEST_F(GateTest, ANodeThatWasSilentIsExcusedOnlyUntilItAnswers) {
  begin(true);
  const zookeeper::ZnodePtr live = std::exchange(node_.live, nullptr);
  EXPECT_EQ(run(1).kind, kLeft);
  node_.live = live;
  node_.status.set("crashes", 1);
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
    nodes[id].status.at("topologies").set("web", Json::parse(status));
  }
  EXPECT_EQ(choose_wave({"failing", "idle", "working"}, 2, nodes, "web"),
            (std::vector<std::string>{"working", "idle"}));
}

}  // namespace
}  // namespace rollway::commands
