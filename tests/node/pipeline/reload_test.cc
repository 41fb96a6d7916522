#include "shared/base/file.h"
#include "tests/node/pipeline/rig.h"

namespace rollway::pipeline {
namespace {

using Reload = Rig;

constexpr std::string_view kNewSink = R"("out": {"type": "fake", "id": "new", "channel": "a"})";
constexpr std::string_view kOtherSource = R"("in": {"type": "fake", "id": "in", "channels": ["b"]})";
constexpr std::string_view kOtherChannel = R"("b": {"type": "memory"})";
constexpr std::string_view kOtherSink = R"("out": {"type": "fake", "id": "new", "channel": "b"})";

TEST_F(Reload, TouchesOnlyWhatChanged) {
  apply(kSource, kChannel, kSink);
  apply(R"("in": {"type": "fake", "id": "in", "channels": "a", "interceptors": [{"type": "host"}]})",
        R"("a": {"type": "memory", "capacity": "1MiB"})", kSink);
  EXPECT_EQ(starts, (std::map<std::string, int>{{"in", 1}, {"out", 1}}));
  const Json reload = status()["reload"];
  EXPECT_EQ(reload["rewired"].texts(), Lines{"sources.in"});
  EXPECT_EQ(reload["adjusted"].texts(), Lines{"channels.a"});
  EXPECT_EQ(std::pair(reload["from"].integer(), reload["to"].integer()), std::pair(1L, 2L));
}

TEST_F(Reload, ARejectedVersionChangesNothing) {
  apply(kSource, kChannel, kSink);
  EXPECT_THROW(apply(R"("other": {"type": "fake", "id": "other", "channels": ["b"]})", kOtherChannel,
                     R"("out": {"type": "fake", "id": "broken", "channel": "b"})"),
               Error);
  EXPECT_EQ(status()["error"], "sinks.out: it cannot be built");
  EXPECT_THROW(apply(R"("in": {"type": "fake", "id": "broken", "channels": ["a"]})", kChannel, kNewSink),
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
  apply(kSource, kChannel, kSink);
  emit("in", {"1"});
  wait_in_flight("out");
  apply(kSource, kChannel, kNewSink);
  emit("in", {"2"});
  EXPECT_EQ(deliver("out"), Lines{"1"});
  EXPECT_EQ(deliver("new"), Lines{"2"});
  EXPECT_FALSE(sinks.contains("out"));
}

TEST_F(Reload, AFailingSinkHandsItsBatchesToItsSuccessorInOrder) {
  apply(kSource, kChannel, kSink);
  emit("in", {"1"});
  wait_in_flight("out");
  sinks["out"]->go_down();
  emit("in", {"2"});
  apply(kSource, kChannel, kNewSink);
  EXPECT_EQ(deliver("new", 2), (Lines{"1", "2"}));
}

TEST_F(Reload, ASuccessorWithTheSameQueueKeyRepeatsNothing) {
  apply(kSource, kChannel, R"("out": {"type": "fake", "id": "out", "queue": "q", "channel": "a"})");
  emit("in", {"1"});
  wait_in_flight("out");
  sinks["out"]->go_down();
  apply(kSource, kChannel, R"("out": {"type": "fake", "id": "new", "queue": "q", "channel": "a"})");
  emit("in", {"2"});
  EXPECT_EQ(deliver("new"), Lines{"2"});
  EXPECT_EQ(deliver("out"), Lines{"1"});
}

TEST_F(Reload, ARenamedChannelDoesNotOvertakeItsPredecessor) {
  apply(kSource, kChannel, kSink);
  emit("in", {"1"});
  apply(kOtherSource, kOtherChannel, kOtherSink);
  emit("in", {"2"});
  run_pending();
  EXPECT_TRUE(sinks["new"]->in_flight.empty());
  EXPECT_EQ(deliver("out"), Lines{"1"});
  EXPECT_EQ(deliver("new"), Lines{"2"});
  wait([this] { return !status()["channels"].has("a"); });
}

TEST_F(Reload, ARemovedChannelIsStrandedAndComesBackWithItsName) {
  apply(kSource, kChannel, kSink);
  emit("in", {"1", "2"});
  apply(kOtherSource, kOtherChannel, kOtherSink);
  wait([this] { return acknowledged == 2; });
  EXPECT_EQ(status()["channels"]["a"]["stranded"], true);

  restart();
  apply(kOtherSource, kOtherChannel, kOtherSink);
  EXPECT_EQ(engine->channel_state("t", "a"), "stranded");
  EXPECT_EQ(status()["events"]["queued"], 2);
  apply(kSource, kChannel, kSink);
  EXPECT_EQ(deliver("out"), (Lines{"1", "2"}));
}

TEST_F(Reload, AWithdrawnTopologyDrainsAndThenDisappears) {
  apply(kSource, kChannel, kSink);
  emit("in", {"1"});
  engine->withdraw("t");
  EXPECT_TRUE(sources.empty());
  EXPECT_EQ(status()["state"], "withdrawn");
  EXPECT_EQ(deliver("out"), Lines{"1"});
  wait([this] { return status().is_null(); });
  EXPECT_EQ(acknowledged, 1);
}

TEST_F(Reload, AChangedFileRebuildsOnlyItsUser) {
  const Scratch files;
  replace_file(files / "key", "one");
  apply(kSource, kChannel,
        fmt::format(R"("out": {{"type": "fake", "id": "out", "channel": "a", "key": "{}"}})", files / "key"));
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
  apply(kSource, kChannel,
        fmt::format(R"("out": {{"type": "fake", "id": "{}", "channel": "a"}})", reference));
  sinks.at("open-sesame")->port.set_trouble(Error("refused open-sesame"));
  EXPECT_EQ(status()["sinks"]["out"]["trouble"], "refused " + reference);
}

}  // namespace
}  // namespace rollway::pipeline
