#include <set>

#include "shared/base/text.h"
#include "shared/codec/codec.h"
#include "tests/shared/processing/rig.h"

namespace rollway::processing {
namespace {

const std::string kExplode = R"({"type": "explode", "field": "items"})";

TEST(Explode, GivesAnEventForEachItemInOrder) {
  EXPECT_EQ(Rig(kExplode).run({R"(={"a":1,"items":[1,{"b":2},[3],null],"message":"m"})", "next"}),
            (Texts{R"({"a":1,"items":1,"message":"m"})", R"({"a":1,"items":{"b":2},"message":"m"})",
                   R"({"a":1,"items":[3],"message":"m"})", R"({"a":1,"items":null,"message":"m"})",
                   R"({"message":"next"})"}));
}

TEST(Explode, LeavesAnEventWithoutItemsAsItIs) {
  EXPECT_EQ(Rig(kExplode).run({R"(={"items":[]})", R"(={"items":"x"})", "={}"}),
            (Texts{R"({"items":[]})", R"({"items":"x"})", "{}"}));
}

TEST(Explode, NestsAndLaterStepsSeeEachEvent) {
  const Rig rig(
      fmt::format(R"({{"type": "if", "when": {{"field": "items", "exists": true}}, "then": [{0}]}}, {0},
                               {{"type": "drop", "when": {{"field": "items", "equals": 1}}}})",
                  kExplode));
  const Processor::Outcome outcome = rig.outcome({R"(={"items":[[1,2],3,[4]]})"});
  EXPECT_EQ(as_json(*outcome.routes.at(0).batch),
            (Texts{R"({"items":2})", R"({"items":3})", R"({"items":4})"}));
  EXPECT_EQ(outcome.filtered, 1);
}

TEST(Explode, WritesAParsedBodyAgainSoThatTheRawCodecDoesNotRepeatTheList) {
  const Processor::Outcome outcome =
      Rig(R"({"type": "parse_json"},)" + kExplode).outcome({R"({"a":1, "items":["x","y"]})"});
  const std::vector<Event>& events = outcome.routes.at(0).batch->events;
  EXPECT_EQ(events.at(0).body, R"({"a":1,"items":"x"})");
  EXPECT_EQ(events.at(1).body, R"({"a":1,"items":"y"})");
  EXPECT_EQ(codec::event_as_json(events.at(1)), events.at(1).body);
}

TEST(Explode, GivesEachEventAStableIdOfItsOwn) {
  const std::string uuid =
      R"({"type": "uuid", "stable": true, "prefix": "p-"}, {"type": "rename", "fields": {"id": "a.id"}})";
  for (const std::string& steps :
       {join({uuid, kExplode, kExplode}, ","), join({kExplode, kExplode, uuid}, ",")}) {
    const auto run = [&] {
      std::unique_ptr<Batch> batch = Rig::batch_of({R"(={"items":[[1,1],[1,1]]})", R"(={"items":[1,1]})"});
      batch->origin = 7;
      return as_json(*Rig(steps).processor.run(std::move(batch)).routes.at(0).batch);
    };
    const Texts events = run();
    EXPECT_EQ(std::set(events.begin(), events.end()).size(), 6) << steps;
    EXPECT_EQ(run(), events);
  }
}

TEST(Explode, FailsRatherThanRepeatALargeRestThousandsOfTimes) {
  const std::string items = join(Texts(5000, "1"), ",");
  const Texts events = Rig(kExplode).run(
      {fmt::format(R"(={{"items":[{}],"message":"{}"}})", items, std::string(10'000, 'x'))});
  ASSERT_EQ(events.size(), 1);
  EXPECT_NE(events[0].find("explode: the result would pass the memory limit"), std::string::npos);
}

TEST(Explode, MakesADeadLetterOfOnlyTheItemThatFailed) {
  const std::string convert =
      R"(, {"type": "convert", "fields": {"items": "integer"}, "on_error": "dead_letter"})";
  const Processor::Outcome outcome = Rig(kExplode + convert).outcome({R"(={"items":["1",["x","y"],"3"]})"});
  EXPECT_EQ(outcome.routes.at(0).batch->events.size(), 2);
  const BatchPtr& letters = outcome.rejections.at(0).batch;
  const Processor::Outcome replayed =
      Rig(kExplode).processor.run(Batch::part_of(letters, letters->events), {.is_replay = true});
  EXPECT_EQ(as_json(*replayed.routes.at(0).batch), Texts{R"({"items":["x","y"]})"});
}

TEST(Explode, LeavesInADeadLetterNoSecretOfAnyItem) {
  const Rig rig(
      R"({"type": "convert", "fields": {"n": "integer"}, "on_error": "dead_letter"},)" + kExplode +
      R"(, {"type": "rename", "fields": {"items.pin": "pin"}}, {"type": "remove_fields", "fields": "pin"})");
  const Processor::Outcome outcome =
      rig.outcome({R"(={"n":"x","items":[{"u":"a","pin":"hunter2"},{"u":"b","pin":"hunter3"}]})"});
  EXPECT_EQ(as_json(*outcome.rejections.at(0).batch),
            Texts{R"({"n":"x","items":[{"u":"a","pin":"[withheld]"},{"u":"b","pin":"[withheld]"}]})"});
}

TEST(Explode, LosesNoItemOfAnEventThatAStopLeftUnprocessed) {
  const Rig rig(kExplode + R"(, {"type": "remove_fields", "fields": "pin"})");
  const Processor::Outcome outcome =
      rig.processor.make_dead_letters(Rig::batch_of({R"(={"pin":1,"items":[1,2]})"}), now() + 1h);
  EXPECT_EQ(as_json(*outcome.rejections.at(0).batch), (Texts{R"({"items":1})", R"({"items":2})"}));
}

}  // namespace
}  // namespace rollway::processing
