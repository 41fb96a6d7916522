#include "node/storage/disk.h"
#include "tests/node/pipeline/rig.h"
#include "tests/support/faulty_disk.h"

namespace rollway::pipeline {
namespace {

constexpr std::string_view kUdp = R"("udp": {"type": "fake", "id": "udp", "channels": ["a"]})";

struct Stop : Rig {
  // Starts again with `start`, and gives all that the sink then gets ahead of a new event.
  Lines after_restart(const Callback& start, const std::string& source, const std::string& sink) {
    restart();
    start();
    emit(source, {"new"});
    Lines lines;
    while (lines.empty() || lines.back() != "new") {
      for (std::string& line : deliver(sink)) lines.push_back(std::move(line));
    }
    lines.pop_back();
    return lines;
  }

  void apply_mixed() { apply(fmt::format("{}, {}", kSource, kUdp), kChannel, kSink); }

  void apply_optional() {
    apply(
        R"("in": {"type": "fake", "id": "in",
                    "selector": {"type": "replicating", "channels": ["a"], "optional": ["b"]}})",
        R"("a": {"type": "memory"}, "b": {"type": "memory"})",
        R"("x": {"type": "fake", "id": "x", "channel": "a"}, "y": {"type": "fake", "id": "y", "channel": "b"})");
  }
};

TEST_F(Stop, SavesInOrderOnlyWhatCannotBeReadAgainAlsoFromASink) {
  apply_mixed();
  emit("udp", {"1"});
  emit("in", {"file 1"});
  emit("udp", {"2", "3"});
  wait_in_flight("out", 3);
  sinks["out"]->go_down();
  emit("in", {"file 2"});
  emit("udp", {"4"});
  engine->stop(60s);
  EXPECT_FALSE(node->has_unsaved());
  EXPECT_EQ(acknowledged, 4);
  EXPECT_EQ(status()["events"]["queued"], 6);
  EXPECT_EQ(after_restart([this] { apply_mixed(); }, "udp", "out"), (Lines{"1", "2", "3", "4"}));
}

TEST_F(Stop, WhatASinkDeliversAtTheLastMomentDoesNotRepeat) {
  apply_mixed();
  emit("udp", {"1"});
  emit("in", {"file"});
  emit("udp", {"2"});
  wait_in_flight("out", 3);
  sinks["out"]->go_down();
  engine->stop(60s);
  EXPECT_EQ(deliver("out", 2), (Lines{"1", "file"}));
  EXPECT_EQ(acknowledged, 3);
  EXPECT_EQ(after_restart([this] { apply_mixed(); }, "udp", "out"), Lines{"2"});
}

TEST_F(Stop, AnOptionalChannelSavesWhatItsSourceCannotReadAgain) {
  apply_optional();
  sinks["y"]->go_down();
  emit("in", {"1"});
  deliver("x");
  emit("in", {"2"});
  wait_in_flight("x");
  sinks["x"]->go_down();
  engine->stop(60s);
  deliver("x");
  EXPECT_EQ(acknowledged, 1) << "the optional channel relies on the source for the second";
  EXPECT_EQ(after_restart([this] { apply_optional(); }, "in", "y"), Lines{"1"});
}

TEST_F(Stop, EventsStillInTheInterceptorsGoThroughThemAtTheNextStart) {
  const auto start = [this] {
    apply(R"("udp": {"type": "fake", "id": "udp", "channels": ["a"],
                     "interceptors": [{"type": "regex_filter", "regex": "(\\w+ )+noise$", "exclude": true}]})",
          kChannel, kSink);
  };
  start();
  emit("udp", {"some noise", "1"});
  emit("udp", {"2"});
  engine->stop(0ms);
  // A slow disk may need longer than this stop allows.
  wait([this] { return acknowledged == 3; });
  EXPECT_EQ(status()["dead_lettered"], Json::object({{"unprocessed", 3}}));
  restart();
  start();
  EXPECT_EQ(deliver("out", 2), (Lines{"1", "2"}));
  wait([this] { return to_json(engine->status())["dead_letters"]["events"].integer() == 0; });
}

TEST_F(Stop, EventsStillInTheInterceptorsAreSavedMaskedAndNotMaskedTwice) {
  const auto start = [this](std::string_view steps) {
    apply(fmt::format(R"("udp": {{"type": "fake", "id": "udp", "channels": ["a"], "interceptors": [{}]}})",
                      steps),
          kChannel, kSink);
  };
  const std::string_view mask = R"({"type": "search_replace", "regex": "\\d+", "replacement": "<0>"})";
  // Without the step at the next start, what arrives is what was stored.
  for (const std::string_view later : {mask, std::string_view()}) {
    restart();
    start(mask);
    const auto before = acknowledged;
    emit("udp", {"pin 1234"});
    engine->stop(0ms);
    wait([&] { return acknowledged == before + 1; });
    restart();
    start(later);
    EXPECT_EQ(deliver("out"), Lines{"pin <0>"});
    wait([this] { return to_json(engine->status())["dead_letters"]["events"].integer() == 0; });
  }
}

TEST_F(Stop, AFailingDiskIsReportedOnlyIfItCostsEvents) {
  for (const char* type : {"memory", "file"}) {
    for (const std::string source : {"in", "udp"}) {
      restart();
      const auto disk = std::make_shared<FaultyDisk>();
      disk->space = 0;
      node->resource<storage::NodeDisk>().disk = disk;
      apply(fmt::format("{}, {}", kSource, kUdp), fmt::format(R"("a": {{"type": "{}"}})", type), kSink);
      sinks["out"]->go_down();
      emit(source, {"1"});
      engine->stop(60s);
      EXPECT_EQ(node->has_unsaved(), source == "udp") << type;
      EXPECT_EQ(acknowledged, 0);
    }
  }
}

}  // namespace
}  // namespace rollway::pipeline
