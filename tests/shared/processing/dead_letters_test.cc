#include "tests/shared/processing/rig.h"

namespace rollway::processing {
namespace {

const std::string kParse = R"({"type": "parse_json", "on_error": "dead_letter"})";
// Running this twice would show.
const std::string kMask = R"({"type": "search_replace", "regex": "\\d{4}", "replacement": "<0000>"})";
const std::string kNeverMatches = R"({"type": "grok", "pattern": "^never", "on_error": "dead_letter"})";

BatchPtr letters_of(const std::string& steps, const std::string& input) {
  return Rig(steps).outcome({input}).rejections.at(0).batch;
}

std::string letter(const std::string& steps, const std::string& input) {
  return as_json(*letters_of(steps, input)).at(0);
}

Processor::Outcome replay(const std::string& steps, const BatchPtr& letters) {
  const Rig rig(steps);
  return *Processor::Run(rig.processor, Batch::part_of(letters, letters->events), {.is_replay = true})
              .advance(Millis::max());
}

std::string replayed(const std::string& steps, const BatchPtr& letters) {
  return as_json(*replay(steps, letters).routes.at(0).batch).at(0);
}

TEST(DeadLetter, IsMaskedOnceByAStepBeforeOrAfterTheFailure) {
  const std::string fixed = R"({"type": "key_value"})";
  for (const bool is_before : {true, false}) {
    const auto steps = [&](const std::string& parser) {
      return (is_before ? kMask : parser) + "," + (is_before ? parser : kMask);
    };
    const BatchPtr letters = letters_of(steps(kParse), "n=1 pin 1234");
    EXPECT_EQ(as_json(*letters), Texts{R"({"message":"n=1 pin <0000>"})"});
    const BatchPtr again = replay(steps(kParse), letters).rejections.at(0).batch;
    EXPECT_EQ(as_json(*again), as_json(*letters));
    EXPECT_EQ(replayed(steps(fixed), again), R"({"n":"1","message":"n=1 pin <0000>"})") << is_before;
  }
}

TEST(DeadLetter, ResumesInItsBranchAfterTheStepsThatRan) {
  const auto steps = [](const std::string& last) {
    return kParse + R"(, {"type": "set", "fields": {"n": "%{n}!"}},
        {"type": "if", "when": {"field": "pin", "exists": true},
         "then": [{"type": "remove_fields", "fields": "pin"}, )" +
           last + "]}";
  };
  const BatchPtr letters =
      letters_of(steps(R"({"type": "convert", "fields": {"n": "integer"}, "on_error": "dead_letter"})"),
                 R"({"n":"x","pin":7})");
  EXPECT_EQ(letters->events.at(0).body, R"({"n":"x!"})");
  EXPECT_EQ(replayed(steps(R"({"type": "uppercase", "fields": "n"})"), letters), R"({"n":"X!"})");
}

TEST(DeadLetter, LacksWhatLaterStepsWouldExtractAndThenHide) {
  EXPECT_EQ(letter(kNeverMatches + R"(, {"type": "csv", "fields": ["user", "pin"], "keep_original": false},
                                        {"type": "remove_fields", "fields": "pin"})",
                   "kim,hunter2"),
            R"({"message":"kim,[withheld]"})");
  EXPECT_EQ(Json::parse(letter(kNeverMatches + "," + kParse + R"(, {"type": "rename", "fields": {"a": "b"}},
                                                                   {"type": "remove_fields", "fields": "b"})",
                               R"({"a": "hunt\u0065r2", "n": 1})"))["message"]
                .text(),
            R"({"a":"[withheld]","n":1})");
}

TEST(DeadLetter, LacksNamedValuesInTextThatFailedToParse) {
  const auto body = [](const std::string& step, const std::string& line) {
    return std::string(letters_of(kParse + "," + step, line)->events.at(0).body);
  };
  const std::string remove = R"({"type": "remove_fields", "fields": ["user.pin", "message"]})";
  EXPECT_EQ(body(remove, R"({"user": {"pin": "a\"b", "n": 1}, "pin": [1, 2], "cut)"),
            R"({"user": {"pin": "[withheld]", "n": 1}, "pin": "[withheld]", "cut)");
  EXPECT_EQ(body(remove, "login pin=77 ok"), "login pin=[withheld] ok");
  EXPECT_EQ(body(R"({"type": "search_replace", "field": "card", "regex": "\\d{4}", "replacement": "#",
                     "when": {"field": "kind", "equals": "payment"}})",
                 "paid by 1234"),
            "paid by #");
  EXPECT_EQ(
      body(R"({"type": "search_replace", "field": "card", "regex": ".+", "replacement": "#"})", "card=1 n=2"),
      "card=# n=2");
}

TEST(DeadLetter, LacksWhatAnEarlierStepRemovedFromFieldsIfTheBodyWasToGo) {
  EXPECT_EQ(letter(R"({"type": "key_value"}, {"type": "remove_fields", "fields": "pin"},)" + kNeverMatches +
                       R"(, {"type": "remove_fields", "fields": "@body"})",
                   "n=1 pin=77"),
            R"({"n":"1","message":"n=1 pin=[withheld]"})");
}

TEST(DeadLetter, IsTheOriginalIfNothingIsHidden) {
  EXPECT_EQ(letter(R"({"type": "uppercase"},)" + kMask + "," + kParse, "plain"), R"({"message":"plain"})");
}

TEST(DeadLetter, OfAStopIsMaskedHoweverLittleTimeIsLeft) {
  const std::string steps =
      kMask + R"(, {"type": "key_value"}, {"type": "remove_fields", "fields": "other"})";
  const Rig rig(steps);
  const auto saved = [&rig](Millis left) {
    return rig.processor.make_dead_letters(Rig::batch_of({"pin=1234"}), now() + left).rejections.at(0).batch;
  };
  for (const Millis left : {Millis(60s), Millis(0)}) {
    EXPECT_EQ(saved(left)->events.at(0).body, "pin=<0000>");
    EXPECT_EQ(replayed(steps, saved(left)), R"({"pin":"<0000>","message":"pin=<0000>"})");
  }
  EXPECT_EQ(saved(-60s)->events.at(0).body, "[withheld]");
}

TEST(DeadLetter, SkipsNoStepWhenItArrivesFromASource) {
  const BatchPtr letters = letters_of(kMask + "," + kParse, "1234");
  const Processor::Outcome outcome = Rig(kMask).processor.run(Batch::part_of(letters, letters->events));
  EXPECT_EQ(outcome.routes.at(0).batch->events.at(0).body, "<<0000>>");
}

}  // namespace
}  // namespace rollway::processing
