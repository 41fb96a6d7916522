#include "tests/shared/processing/rig.h"

namespace rollway::processing {
namespace {

const std::string kItems = R"(={"items": [{"sku": "a", "card": "11"}, {"sku": "b", "card": "22"}, 5]})";

std::string without(const std::string& fields, const std::string& event) {
  return Rig(R"({"type": "remove_fields", "fields": )" + fields + "}")(event);
}

std::string body_after(const std::string& steps, const std::string& line) {
  const Processor::Outcome outcome = Rig(R"({"type": "parse_json"}, )" + steps).outcome({line});
  return std::string(outcome.routes.at(0).batch->events.at(0).body);
}

TEST(Lists, ARemovalReachesEveryItemOrOne) {
  for (const char* name : {R"("items.card")", R"("items[*].card")", R"("*.card")"})
    EXPECT_EQ(without(name, kItems), R"({"items":[{"sku":"a"},{"sku":"b"},5]})") << name;
  EXPECT_EQ(without(R"("items[1].card")", kItems), R"({"items":[{"sku":"a","card":"11"},{"sku":"b"},5]})");
  EXPECT_EQ(without(R"(["items[0]", "items[1]"])", kItems), R"({"items":[5]})");
  EXPECT_EQ(Rig(R"({"type": "remove_fields", "regex": "^u\\.pin$"})")(R"(={"u": [[{"pin": 1}], {"n": 2}]})"),
            R"({"u":[[{}],{"n":2}]})");
  EXPECT_EQ(Rig(R"({"type": "keep_fields", "fields": "items.sku"})")(kItems),
            R"({"items":[{"sku":"a"},{"sku":"b"}]})");
}

TEST(Lists, EditsAndMovesStayInTheirItems) {
  EXPECT_EQ(Rig(R"({"type": "search_replace", "field": "items[0].card", "regex": "1", "replacement": "9"},
                   {"type": "convert", "fields": {"items.card": "integer"}},
                   {"type": "uppercase", "fields": "items.sku"},
                   {"type": "lookup", "field": "items.sku", "table": {"B": "bee"}},
                   {"type": "rename", "fields": {"items.card": "items.n"}},
                   {"type": "static", "fields": {"items[1].last": true}})")(kItems),
            R"({"items":[{"sku":"A","n":99},{"sku":"bee","n":22,"last":true},5]})");
}

TEST(Lists, ReadingGivesEveryValue) {
  EXPECT_EQ(Rig(R"({"type": "drop", "when": {"field": "items.sku", "equals": "b"}})")(kItems), "gone");
  EXPECT_NE(Rig(R"({"type": "drop", "when": {"field": "items[0].sku", "equals": "b"}})")(kItems), "gone");
  EXPECT_EQ(Rig(R"({"type": "regex_filter", "field": "items.card", "regex": "2", "exclude": true})")(kItems),
            "gone");
  EXPECT_EQ(Rig(R"({"type": "set", "fields": {"s": "%{items[1].sku} %{items.sku}"}},
                   {"type": "copy", "fields": {"items.card": "c"}}, {"type": "remove_fields", "fields": "items"})")(
                kItems),
            R"({"s":"b [\"a\",\"b\"]","c":["11","22"]})");
  const Rig routed("", R"({"type": "multiplexing", "field": "items.sku", "mapping": {"b": "main"}})");
  EXPECT_EQ(routed.run({kItems}).size(), 1);
}

TEST(DottedKeys, AreFoundLikeNestedOnes) {
  const std::string event = R"(={"a.b.c": "x", "a": {"b.c": "y", "b": {"c": "z"}}, "n": 1})";
  EXPECT_EQ(without(R"("a.b.c")", event), R"({"n":1})");
  EXPECT_EQ(without(R"("a")", event), R"({"n":1})");
  EXPECT_EQ(without(R"("a\\.b\\.c")", event), R"({"a":{"b.c":"y","b":{"c":"z"}},"n":1})");
  EXPECT_EQ(Rig(R"({"type": "uppercase", "fields": "a.b.c"})")(event),
            R"({"a.b.c":"X","a":{"b.c":"Y","b":{"c":"Z"}},"n":1})");
  EXPECT_EQ(Rig(R"({"type": "drop", "when": {"field": "a.b.c", "equals": "y"}})")(event), "gone");
  EXPECT_EQ(Rig(R"({"type": "set", "fields": {"u.id": "#%{u.id}"}})")(R"(={"u.id": 7})"), R"({"u.id":"#7"})");
  EXPECT_EQ(Rig(R"({"type": "rename", "fields": {"u.id": "id"}})")(R"(={"u.id": 7})"), R"({"id":7})");
}

TEST(Wildcard, MasksEveryFieldAndTheBody) {
  EXPECT_EQ(Rig(R"({"type": "search_replace", "field": ["*"], "regex": "\\d{4}", "replacement": "#"})")(
                R"(={"a": [{"b": 1234}], "c.d": "x5678", "message": "pin 0000"})"),
            R"({"a":[{"b":"#"}],"c.d":"x#","message":"pin #"})");
}

TEST(ParsedBody, IsReplacedByTheDocumentInJson) {
  const std::string line = R"({"message": "hi", "pin": 7})";
  EXPECT_EQ(Rig(R"({"type": "parse_json"}, {"type": "remove_fields", "fields": "pin"})")(line),
            R"({"message":"hi"})");
  EXPECT_EQ(
      Rig(R"({"type": "parse_json"}, {"type": "drop", "when": {"field": "message", "equals": "hi"}})")(line),
      "gone");
  EXPECT_EQ(Rig(R"({"type": "parse_json", "target": "d"})")(R"({"a":1})"), R"({"d":{"a":1}})");
  const Rig moved(R"({"type": "parse_json"}, {"type": "rename", "fields": {"msg": "@body"}})");
  EXPECT_EQ(moved.run({R"({"msg": "m"})", R"({"msg": null, "n": 1})"}),
            (Texts{R"({"message":"m"})", R"({"n":1})"}));
}

TEST(ParsedBody, LosesWhatItsFieldsLose) {
  const std::string line = R"({"n": 1, "pin": "1234"})";
  EXPECT_EQ(body_after(R"({"type": "remove_fields", "fields": "other"})", line), line);
  EXPECT_EQ(body_after(R"({"type": "keep_fields", "fields": "n"})", line), R"({"n":1})");
  EXPECT_EQ(
      body_after(R"({"type": "rename", "fields": {"pin": "p"}}, {"type": "remove_fields", "fields": "p"})",
                 line),
      R"({"n":1})");
  EXPECT_EQ(
      body_after(R"({"type": "search_replace", "field": "pin", "regex": ".", "replacement": "#"})", line),
      R"({"n":1,"pin":"####"})");
}

TEST(ParsedField, GoesOnceAFieldIsRemovedUnlessItIsToBeKept) {
  const auto after = [](const std::string& more, const std::string& removed) {
    return Rig(R"({"type": "parse_json", "field": "log")" + more +
               R"(}, {"type": "remove_fields", "fields": ")" + removed +
               "\"}")(R"(={"log": "{\"n\":1,\"pin\":7}"})");
  };
  EXPECT_EQ(after("", "pin"), R"({"n":1})");
  EXPECT_EQ(after("", "other"), R"({"log":"{\"n\":1,\"pin\":7}","n":1,"pin":7})");
  EXPECT_EQ(after(R"(, "keep_original": true)", "pin"), R"({"log":"{\"n\":1,\"pin\":7}","n":1})");
}

TEST(ParsedField, IsReplacedWhereItStands) {
  const Rig rig(R"({"type": "parse_json", "field": "a.b", "target": "a.b", "keep_original": false})");
  EXPECT_EQ(rig(R"(={"a.b": "[1]", "a": [{"b": "2"}, {"b": "{}"}]})"),
            R"({"a.b":[1],"a":[{"b":2},{"b":{}}]})");
}

TEST(ParsedBody, PassesItsMaskingOnToItsFields) {
  const auto masked = [](const std::string& regex) {
    return Rig(R"({"type": "parse_json"}, {"type": "search_replace", "replacement": "#", "regex": )" + regex +
               "}")(R"({"n":1,"pin":"1234"})");
  };
  EXPECT_EQ(masked(R"("\\d{4}")"), R"({"n":1,"pin":"#"})");
  EXPECT_EQ(masked(R"("(?<=pin...)\\d+")"), R"({"n":1,"pin":"[withheld]"})");
}

}  // namespace
}  // namespace rollway::processing
