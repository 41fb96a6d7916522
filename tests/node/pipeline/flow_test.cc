#include "tests/node/pipeline/rig.h"

namespace rollway::pipeline {
namespace {

using Flow = Rig;

constexpr std::string_view kTwoChannels =
    R"("a": {"type": "memory"}, "b": {"type": "memory", "capacity": "64KiB"})";
constexpr std::string_view kTwoSinks =
    R"("x": {"type": "fake", "id": "x", "channel": "a"}, "y": {"type": "fake", "id": "y", "channel": "b"})";
constexpr std::string_view kGroupMembers =
    R"("x": {"type": "fake", "id": "x", "channel": "a"}, "y": {"type": "fake", "id": "y", "channel": "a"})";

TEST_F(Flow, ABatchIsAcknowledgedWhenEveryRequiredChannelHasDelivered) {
  apply(R"("in": {"type": "fake", "id": "in", "channels": ["a", "b"]})", kTwoChannels, kTwoSinks);
  emit("in", {"1", "2"});
  EXPECT_EQ(deliver("x"), (Lines{"1", "2"}));
  EXPECT_EQ(acknowledged, 0);
  EXPECT_EQ(status()["events"]["copied"], 2);
  EXPECT_EQ(deliver("y"), (Lines{"1", "2"}));
  EXPECT_EQ(acknowledged, 2);
}

TEST_F(Flow, TheSlowestRequiredChannelBlocksTheSource) {
  apply(R"("in": {"type": "fake", "id": "in", "channels": ["a", "b"]})", kTwoChannels, kTwoSinks);
  emit("in", {std::string(100'000, 'x')});
  EXPECT_FALSE(sources["in"]->port.has_room());
  deliver("x");
  EXPECT_EQ(sources["in"]->resumes, 0);
  deliver("y");
  EXPECT_EQ(sources["in"]->resumes, 1);
  EXPECT_TRUE(sources["in"]->port.has_room());
}

TEST_F(Flow, AFullOptionalChannelDropsAndSlowsNobody) {
  apply(
      R"("in": {"type": "fake", "id": "in", "selector": {"type": "replicating", "channels": ["a"], "optional": ["b"]}})",
      kTwoChannels, kTwoSinks);
  emit("in", {std::string(100'000, 'x')});
  EXPECT_TRUE(sources["in"]->port.has_room());
  emit("in", {"1", "2"});
  deliver("x", 2);
  EXPECT_EQ(acknowledged, 3);
  EXPECT_EQ(status()["dropped"], Json::object({{"optional_channel_full", 2}}));
}

TEST_F(Flow, BatchesLeaveTheWorkersInTheirOrder) {
  apply(R"("in": {"type": "fake", "id": "in", "channels": ["a"],
                  "interceptors": [{"type": "regex_filter", "regex": "(\\w+ )+noise$", "exclude": true}]})",
        kChannel, kSink);
  Lines expected;
  for (int i = 0; i < 50; ++i) {
    Lines lines(i % 2 == 0 ? 2000 : 1, "some noise");
    lines.push_back(expected.emplace_back(std::to_string(i)));
    emit("in", lines);
  }
  emit("in", {"only noise"});
  EXPECT_EQ(deliver("out", 50), expected);
  wait([this] { return acknowledged == 50'076; });
  EXPECT_EQ(status()["events"]["filtered"], 50'026);
}

TEST_F(Flow, AnUnsentBatchKeepsItsPlace) {
  apply(kSource, kChannel, kSink);
  emit("in", {"1"});
  emit("in", {"2"});
  wait_in_flight("out", 2);
  sinks["out"]->recall();
  emit("in", {"3"});
  EXPECT_EQ(deliver("out", 3), (Lines{"1", "2", "3"}));
}

TEST_F(Flow, ARejectedEventIsAcknowledgedOnceItIsADeadLetter) {
  apply(kSource, kChannel, kSink);
  emit("in", {"good", "bad"});
  wait_in_flight("out");
  const Delivery delivery = std::exchange(sinks["out"]->in_flight, {}).front();
  sinks["out"]->port.settle(delivery.id, nullptr,
                            {{{"too_large"}, Batch::part_of(delivery.batch, {delivery.batch->events[1]})}});
  EXPECT_EQ(status()["events"]["queued"], 2);
  wait([this] { return acknowledged == 2; });
  EXPECT_EQ(status()["dead_lettered"], Json::object({{"too_large", 1}}));
  EXPECT_EQ(status()["events"]["out"], 1);
}

TEST_F(Flow, AGroupTakesBatchesFromAMemberInTrouble) {
  apply(kSource, kChannel, kGroupMembers,
        R"("sink_groups": {"g": {"type": "failover", "sinks": ["x", "y"]}})");
  emit("in", {"1"});
  wait_in_flight("x");
  sinks["x"]->go_down();
  EXPECT_EQ(deliver("y"), Lines{"1"});
  EXPECT_EQ(status()["sinks"]["x"]["trouble"], "it is down");
}

TEST_F(Flow, AMemberThatNeverAcknowledgesHasFailed) {
  apply(kSource, kChannel, kGroupMembers,
        R"("sink_groups": {"g": {"type": "failover", "sinks": ["x", "y"], "timeout": "100ms"}})");
  emit("in", {"1"});
  EXPECT_EQ(deliver("y"), Lines{"1"});
  EXPECT_EQ(status()["sinks"]["x"]["trouble"], "acknowledged nothing for 100ms");
}

TEST_F(Flow, ATapSeesItsPointWhileItIsKept) {
  apply(kSource, kChannel, kSink);
  Lines seen;
  std::vector<std::shared_ptr<void>> taps;
  for (const std::string point : {"sinks.out", "channels.a", "sources.in"}) {
    taps.push_back(engine->tap("t", point, [&seen, point](const Batch& batch) {
      seen.push_back(fmt::format("{} {}", point, batch.events[0].body));
    }));
  }
  emit("in", {"1"});
  deliver("out");
  taps.clear();
  emit("in", {"2"});
  deliver("out");
  EXPECT_EQ(seen, (Lines{"sources.in 1", "channels.a 1", "sinks.out 1"}));
  EXPECT_THROW(engine->tap("t", "sinks.nowhere", nullptr), Error);
}

TEST_F(Flow, AStopDeliversWhatWasRead) {
  apply(kSource, kChannel, kSink);
  emit("in", {"1"});
  Timer answer(node->loop);
  wait_in_flight("out");
  answer.start(20ms, [this] { sinks["out"]->port.settle(sinks["out"]->in_flight.front().id); });
  engine->stop(60s);
  EXPECT_TRUE(sources.empty());
  EXPECT_EQ(acknowledged, 1);
}

}  // namespace
}  // namespace rollway::pipeline
