#include "shared/base/file.h"
#include "tests/node/pipeline/rig.h"

namespace rollway::pipeline {
namespace {

using Reload = Rig;

constexpr std::string_view kNewHold = R"("out": {"type": "hold", "id": "new", "channel": "a"})";
constexpr std::string_view kOtherFeed = R"("in": {"type": "feed", "id": "in", "channels": ["b"]})";
constexpr std::string_view kOtherChannel = R"("b": {"type": "memory"})";
constexpr std::string_view kOtherHold = R"("out": {"type": "hold", "id": "new", "channel": "b"})";

TEST_F(Reload, TouchesOnlyWhatChanged) {
  apply(kFeed, kChannel, kHold);
  apply(R"("in": {"type": "feed", "id": "in", "channels": "a", "interceptors": [{"type": "host"}]})",
        R"("a": {"type": "memory", "capacity": "1MiB"})", kHold);
  EXPECT_EQ(starts, (std::map<std::string, int>{{"in", 1}, {"out", 1}}));
  const Json receipt = status()["reload"];
  EXPECT_EQ(receipt["rewired"].texts(), Lines{"sources.in"});
  EXPECT_EQ(receipt["adjusted"].texts(), Lines{"channels.a"});
  EXPECT_EQ(std::pair(receipt["from"].integer(), receipt["to"].integer()), std::pair(1L, 2L));
}

TEST_F(Reload, ARejectedVersionChangesNothing) {
  apply(kFeed, kChannel, kHold);
  EXPECT_THROW(apply(R"("other": {"type": "feed", "id": "other", "channels": ["b"]})", kOtherChannel,
                     R"("out": {"type": "hold", "id": "broken", "channel": "b"})"),
               Error);
  EXPECT_EQ(status()["error"], "sinks.out: it cannot be built");
  EXPECT_THROW(apply(R"("in": {"type": "feed", "id": "broken", "channels": ["a"]})", kChannel, kNewHold),
               Error);
  EXPECT_EQ(status()["error"], "sources.in.id: it cannot be built");

  emit("in", {"1"});
  EXPECT_EQ(deliver("out"), Lines{"1"});
  wait([this] { return status()["channels"].members().size() == 1; });
  EXPECT_EQ(starts, (std::map<std::string, int>{{"in", 1}, {"out", 1}}));
  EXPECT_EQ(status()["state"], "rejected");
  EXPECT_EQ(status()["running"], 1);
  EXPECT_EQ(status()["desired"], 3);
}

TEST_F(Reload, BatchesAlreadySentStayWithTheOldSink) {
  apply(kFeed, kChannel, kHold);
  emit("in", {"1"});
  wait_held("out");
  apply(kFeed, kChannel, kNewHold);
  emit("in", {"2"});
  EXPECT_EQ(deliver("out"), Lines{"1"});
  EXPECT_EQ(deliver("new"), Lines{"2"});
  EXPECT_FALSE(holds.contains("out"));
}

TEST_F(Reload, AFailingSinkHandsItsBatchesToItsSuccessorInOrder) {
  apply(kFeed, kChannel, kHold);
  emit("in", {"1"});
  wait_held("out");
  holds["out"]->go_down();
  emit("in", {"2"});
  apply(kFeed, kChannel, kNewHold);
  EXPECT_EQ(deliver("new", 2), (Lines{"1", "2"}));
}

TEST_F(Reload, ASuccessorOnTheSameRouteRepeatsNothing) {
  apply(kFeed, kChannel, R"("out": {"type": "hold", "id": "out", "route": "r", "channel": "a"})");
  emit("in", {"1"});
  wait_held("out");
  holds["out"]->go_down();
  apply(kFeed, kChannel, R"("out": {"type": "hold", "id": "new", "route": "r", "channel": "a"})");
  emit("in", {"2"});
  EXPECT_EQ(deliver("new"), Lines{"2"});
  EXPECT_EQ(deliver("out"), Lines{"1"});
}

TEST_F(Reload, ARenamedChannelDoesNotOvertakeItsPredecessor) {
  apply(kFeed, kChannel, kHold);
  emit("in", {"1"});
  apply(kOtherFeed, kOtherChannel, kOtherHold);
  emit("in", {"2"});
  turn();
  EXPECT_TRUE(holds["new"]->held.empty());
  EXPECT_EQ(deliver("out"), Lines{"1"});
  EXPECT_EQ(deliver("new"), Lines{"2"});
  wait([this] { return !status()["channels"].has("a"); });
}

TEST_F(Reload, ARemovedChannelIsStrandedAndComesBackWithItsName) {
  apply(kFeed, kChannel, kHold);
  emit("in", {"1", "2"});
  apply(kOtherFeed, kOtherChannel, kOtherHold);
  wait([this] { return acknowledged == 2; });
  EXPECT_EQ(status()["channels"]["a"]["stranded"], true);

  restart();
  apply(kOtherFeed, kOtherChannel, kOtherHold);
  EXPECT_EQ(engine->channel_state("t", "a"), "stranded");
  EXPECT_EQ(status()["events"]["queued"], 2);
  apply(kFeed, kChannel, kHold);
  EXPECT_EQ(deliver("out"), (Lines{"1", "2"}));
}

TEST_F(Reload, AWithdrawnTopologyDrainsAndThenDisappears) {
  apply(kFeed, kChannel, kHold);
  emit("in", {"1"});
  engine->withdraw("t");
  EXPECT_TRUE(feeds.empty());
  EXPECT_EQ(status()["state"], "withdrawn");
  EXPECT_EQ(deliver("out"), Lines{"1"});
  wait([this] { return status().is_null(); });
  EXPECT_EQ(acknowledged, 1);
}

TEST_F(Reload, AChangedFileRebuildsOnlyItsUser) {
  const Scratch files;
  replace_file(files / "key", "one");
  apply(kFeed, kChannel,
        fmt::format(R"("out": {{"type": "hold", "id": "out", "channel": "a", "key": "{}"}})", files / "key"));
  replace_file(files / "key", "two");
  wait([this] { return starts["out"] == 2; });
  EXPECT_EQ(starts["in"], 1);

  std::remove((files / "key").c_str());
  wait([this] { return status().has("error"); });
  EXPECT_EQ(status()["state"], "running");
  emit("in", {"1"});
  EXPECT_EQ(deliver("out"), Lines{"1"});
}

TEST_F(Reload, ASecretIsHiddenInStatus) {
  const Scratch files;
  replace_file(files / "secret", "\xEF\xBB\xBFopen-sesame\r\n");
  const std::string reference = fmt::format("${{file:{}}}", files / "secret");
  apply(kFeed, kChannel, fmt::format(R"("out": {{"type": "hold", "id": "{}", "channel": "a"}})", reference));
  holds.at("open-sesame")->port.set_trouble(Error("refused open-sesame"));
  EXPECT_EQ(status()["sinks"]["out"]["trouble"], "refused " + reference);
}

}  // namespace
}  // namespace rollway::pipeline
