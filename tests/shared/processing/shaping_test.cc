#include <set>

#include "shared/text/regex.h"
#include "tests/shared/processing/rig.h"

namespace rollway::processing {
namespace {

std::string replaced(const std::string& options, const std::string& body) {
  return Json::parse(Rig(R"({"type": "search_replace", )" + options + "}")(body))["message"].text();
}

Texts ids(const Rig& rig, const Texts& bodies, uint64_t origin) {
  std::unique_ptr<Batch> batch = Rig::batch_of(bodies);
  batch->origin = origin;
  const Processor::Outcome outcome = rig.processor.run(std::move(batch));
  Texts found;
  for (const Event& event : outcome.routes.at(0).batch->events)
    found.emplace_back(event.fields.find("id")->text());
  return found;
}

TEST(Static, MergesAndOverwritesUnlessToldToPreserve) {
  const std::string event = R"(={"host": {"name": "h"}, "topic": "old", "message": "body"})";
  const std::string step =
      R"({"type": "static", "fields": {"host": {"a.b": [1]}, "topic": "new", "message": "x"})";
  EXPECT_EQ(Rig(step + "}")(event), R"({"host":{"name":"h","a.b":[1]},"topic":"new","message":"body"})");
  EXPECT_EQ(Json::parse(Rig(step + R"(, "preserve_existing": true})")(event))["topic"].text(), "old");
}

TEST(HostAndTimestamp, GiveTheHostAndTheTimeOfReceipt) {
  EXPECT_EQ(Rig(R"({"type": "host"}, {"type": "timestamp"})")("={}"),
            R"({"host":{"name":"web-1"},"@timestamp":"2024-05-06T07:08:09.123Z"})");
  const Rig flume(
      R"({"type": "timestamp", "field": "t", "output_format": "unix_ms", "preserve_existing": true})");
  EXPECT_EQ(flume.run({"={}", R"(={"t": 1})"}), (Texts{R"({"t":1714979289123})", R"({"t":1})"}));
  EXPECT_EQ(Rig(R"({"type": "host", "use_ip": true, "field": "ip"},
                   {"type": "drop", "when": {"field": "ip", "network": "::/0"}})")("x"),
            "gone");
}

TEST(Uuid, IsRandomAndKeepsAnExistingId) {
  const Rig rig(R"({"type": "uuid", "prefix": "e-"})");
  const Texts made = ids(rig, Texts(1000, "same"), 1);
  EXPECT_EQ(std::set(made.begin(), made.end()).size(), 1000);
  const text::Regex form("^e-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$");
  for (const std::string& id : made) ASSERT_EQ(form.search(id), text::Regex::Result::kMatch) << id;
  EXPECT_EQ(rig(R"(={"id": 1})"), R"({"id":1})");
}

TEST(Uuid, StableRepeatsOnlyForTheSameEventInTheSamePlace) {
  const Rig rig(R"({"type": "uuid", "stable": true})");
  const Texts first = ids(rig, {"a", "a"}, 7);
  EXPECT_NE(first[0], first[1]);
  EXPECT_EQ(ids(Rig(R"({"type": "uppercase"}, {"type": "uuid", "stable": true})"), {"a", "a"}, 7), first);
  EXPECT_NE(ids(rig, {"a"}, 8)[0], first[0]);
  EXPECT_NE(ids(rig, {"b"}, 7)[0], first[0]);
  EXPECT_NE(ids(rig, {"a"}, 0), ids(rig, {"a"}, 0));
}

TEST(SearchReplace, ReplacesEveryMatchWithItsGroups) {
  EXPECT_EQ(replaced(R"j("regex": "(\\w)=(?<v>\\d)(x)?", "replacement": "${v}$3$10\\1$$\\\\")j", "a=1 b=2"),
            "1a0a$\\ 2b0b$\\");
  EXPECT_EQ(replaced(R"("regex": "x*", "replacement": "-")", "aéxb"), "-a-é--b-");
  EXPECT_EQ(replaced(R"("regex": "^", "replacement": ">")", ""), ">");
  EXPECT_EQ(replaced(R"j("regex": "(?<=a)b", "first_only": true)j", "bab ab"), "ba ab");
}

TEST(SearchReplace, MasksEveryValueInAFieldWhateverItsType) {
  EXPECT_EQ(Rig(R"({"type": "search_replace", "regex": "\\d{4}", "replacement": "#", "field": "a"})")(
                R"(={"a": {"n": 12345, "l": ["x1234", 1, null]}, "b": 1234})"),
            R"({"a":{"n":"#5","l":["x#",1,null]},"b":1234})");
}

TEST(SearchReplace, MasksTheMessageThatTheBodyHides) {
  const auto field_after = [](const std::string& regex, const std::string& message) {
    const Rig rig(
        R"({"type": "parse_json", "keep_original": true},
           {"type": "search_replace", "field": ["@body", "message"], "regex": )" +
        regex + R"(, "replacement": "#"}, {"type": "rename", "fields": {"@body": "was"}})");
    const Json event = Json::parse(rig(R"({"message":")" + message + "\"}"));
    return std::pair(event["was"].text(), event["message"].text());
  };
  using Both = std::pair<std::string, std::string>;
  EXPECT_EQ(field_after(R"("\\d+|#")", "pin 1234"), Both(R"({"message":"pin #"})", "pin #"));
  EXPECT_EQ(field_after(kSlowPattern, kSlowText), Both("[withheld]", "[withheld]"));
}

TEST(SearchReplace, RefusesToGrowATextWithoutBound) {
  EXPECT_EQ(replaced(R"j("regex": "(?=(.*))", "replacement": "$1")j", std::string(100'000, 'a')),
            "[withheld]");
}

TEST(Set, RendersTemplatesFromTheEventAsItCame) {
  const Rig rig(
      R"({"type": "set", "fields": {"a": "%{b}", "b": "%{a}-%{c:none}", "@body": "%Y %{message}"}})");
  EXPECT_EQ(rig(R"(={"a": 1, "b": 2, "message": "m"})"), R"({"a":"2","b":"1-none","message":"2024 m"})");
  EXPECT_EQ(rig("m"), R"({"@error":"set: a field that a template names is missing","message":"m"})");
}

TEST(RenameAndCopy, RenamesSwapsAndCopiesFieldsAndTheBody) {
  EXPECT_EQ(Rig(R"({"type": "rename", "fields": {"a": "b", "b": "a", "c.d": "e", "gone": "f"}})")(
                R"(={"a": 1, "b": 2, "c": {"d": [3]}})"),
            R"({"b":1,"a":2,"e":[3]})");
  EXPECT_EQ(Rig(R"({"type": "rename", "fields": {"message": "raw", "o": "@body"}})")(
                R"(={"message": "m", "o": {"k": 1}})"),
            R"({"raw":"m","message":"{\"k\":1}"})");
  EXPECT_EQ(
      Rig(R"({"type": "rename", "fields": {"a": "b"}, "preserve_existing": true})")(R"(={"a": 1, "b": 2})"),
      R"({"a":1,"b":2})");
  EXPECT_EQ(Rig(R"({"type": "copy", "fields": {"a": "b"}}, {"type": "static", "fields": {"b.y": 2}})")(
                R"(={"a": {"x": 1}})"),
            R"({"a":{"x":1},"b":{"x":1,"y":2}})");
}

TEST(RemoveAndKeepFields, RemovesOrKeepsByNameAndByRegex) {
  const std::string event =
      R"(={"a": {"b": 1, "c": 2}, "a.b": 3, "d": {"tmp_e": 4}, "f": {}, "message": "m"})";
  EXPECT_EQ(Rig(R"({"type": "remove_fields", "fields": ["a.b", "gone.x"], "regex": "\\.tmp_"})")(event),
            R"({"a":{"c":2},"f":{},"message":"m"})");
  EXPECT_EQ(Rig(R"({"type": "remove_fields", "fields": ["a\\.b", "a", "d", "f", "message"]})")(event), "{}");
  EXPECT_EQ(Rig(R"({"type": "keep_fields", "fields": ["a.c", "f", "d.x"]})")(event),
            R"({"a":{"c":2},"f":{},"message":"m"})");
  EXPECT_EQ(
      Rig(R"({"type": "keep_fields", "regex": "^d$"}, {"type": "copy", "fields": {"@metadata.k": "k"}})")(
          R"(={"@metadata": {"k": 1}, "d": {"e": 2}, "x": 3})"),
      R"({"d":{"e":2},"k":1})");
}

TEST(RemoveAndKeepFields, IsNotConfusedByAnEarlierParser) {
  EXPECT_EQ(Rig(R"({"type": "key_value", "keep_original": false}, {"type": "keep_fields", "fields": "b"})")(
                "a=1 b=2"),
            R"({"b":"2"})");
}

TEST(Tags, AreAddedOnceAndRemoved) {
  const Rig rig(R"({"type": "tags", "add": ["a", "b"], "remove": "c"})");
  EXPECT_EQ(rig.run({"={}", R"(={"tags": ["c", "b"]})", R"(={"tags": "z"})"}),
            (Texts{R"({"tags":["a","b"]})", R"({"tags":["b","a"]})", R"({"tags":["z","a","b"]})"}));
  EXPECT_EQ(Rig(R"({"type": "tags", "remove": "c"})")(R"(={"tags": ["c"]})"), "{}");
}

TEST(Edits, ChangeTextWhereItStands) {
  EXPECT_EQ(
      Rig(R"({"type": "split", "fields": "l"}, {"type": "trim", "fields": "l"}, {"type": "lowercase", "fields": "l"},
                   {"type": "copy", "fields": {"l": "j"}}, {"type": "join", "fields": "j", "separator": "+"},
                   {"type": "uppercase", "fields": ["message", "n"]})")(
          R"(={"l": "A, Éb ,", "n": true, "message": "az{"})"),
      R"({"l":["a","Éb",""],"n":true,"j":"a+Éb+","message":"AZ{"})");
  EXPECT_EQ(
      Rig(R"({"type": "truncate", "max_size": "4B"})").run({"abcd", "abcde", "ab日", "a😀"}),
      (Texts{R"({"message":"abcd"})", R"({"message":"abcd"})", R"({"message":"ab"})", R"({"message":"a"})"}));
  EXPECT_EQ(Rig(R"({"type": "trim"})")(" \t"), R"({"message":""})");
}

}  // namespace
}  // namespace rollway::processing
