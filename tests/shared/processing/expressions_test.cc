#include <fmt/core.h>

#include "tests/shared/processing/rig.h"

namespace rollway::processing {
namespace {

// "alerts: a b | main: c", from the events' bodies.
std::string routes_of(const Rig& rig, const Processor::Outcome& outcome) {
  std::string text;
  for (const Processor::Route& route : outcome.routes) {
    text += (text.empty() ? "" : " | ") + rig.processor.channels()[route.channel].channel +
            (route.required ? ":" : "?:");
    for (const Event& event : route.batch->events) text.append(" ").append(event.body);
  }
  return text;
}

TEST(When, NeverDropsAnEventForAFieldThatItLacks) {
  for (const std::string when : {"level != 'error'", "!(level == 'error')", "!(level in ['error'])",
                                 "level == 'error' ? false : true"}) {
    const Rig rig(R"({"type": "drop", "when": ")" + when + R"("})");
    EXPECT_EQ(rig.run({"x", R"(={"level": "error"})", R"(={"level": "info"})"}),
              (Texts{R"({"message":"x"})", R"({"level":"error"})"}))
        << when;
  }
}

TEST(When, MasksAnEventThatLacksTheFieldWhichWouldExemptIt) {
  const std::string mask = R"("type": "search_replace", "regex": "\\d", "replacement": "#")";
  for (const std::string when : {"env != 'dev'", "!(env in ['dev'])", "env == 'dev' ? false : true"}) {
    const Rig rig(fmt::format(R"({{{}, "when": "{}"}})", mask, when));
    EXPECT_EQ(rig("pin 1"), R"({"message":"pin #"})") << when;
    EXPECT_EQ(rig(R"(={"env": "dev", "message": "1"})"), R"({"env":"dev","message":"1"})") << when;
  }
  EXPECT_EQ(Rig("{" + mask + R"(, "when": "env == 'prod'"})")("1"), R"({"message":"1"})");
  const std::string branch = R"({"type": "if", "when": "env != 'dev'", "then": [{)" + mask + "}";
  EXPECT_EQ(Rig(branch + "]}")("1"), R"({"message":"#"})");
  const std::string both = Rig(branch + R"(, {"type": "drop"}]})")("1");
  EXPECT_NE(both.find("[withheld]"), std::string::npos) << both;
  EXPECT_NE(both.find("both masks and drops"), std::string::npos) << both;
}

TEST(When, ThatFailsFollowsOnErrorAndDoesNoneOfTheStep) {
  const std::string step = R"({"type": "compute", "fields": {"x": "1"}, "when": "n > 1")";
  EXPECT_EQ(Rig(step + "}")(R"(={"n": "-"})"),
            R"({"n":"-","@error":"compute: text that is not a number was compared with a number"})");
  EXPECT_EQ(Rig(step + R"(, "on_error": "drop"})").outcome({R"(={"n": "-"})"}).dropped, 1);
  const Rig slow(R"j({"type": "drop", "when": "body.matches(r'^(\\w+\\s?)+$')"})j");
  EXPECT_EQ(slow.run({kSlowText}).size(), 1);
  EXPECT_NE(slow.report().find(R"("limit":1)"), std::string::npos) << slow.report();
  EXPECT_NE(build_error(R"j({"type": "drop", "when": "size(body)"})j").find("expected true or false"),
            std::string::npos);
}

TEST(Compute, SeesTheEventAsItCameAndSkipsATargetWithoutItsInput) {
  const Rig rig(
      R"({"type": "compute", "fields": {"a": "b", "b": "a", "c.d": "gone + 1", "@body": "[a, b]"}})");
  EXPECT_EQ(rig(R"(={"a": 1.0, "b": "x"})"), R"({"a":"x","b":1.0,"message":"[1.0,\"x\"]"})");
  EXPECT_EQ(Rig(R"({"type": "compute", "fields": {"a": "1", "b": "2"}, "preserve_existing": true})")(
                R"(={"a": 0})"),
            R"({"a":0,"b":2})");
  EXPECT_EQ(
      Rig(R"j({"type": "compute", "fields": {"at": "now()", "@body": "base64.decode(body)"}})j")("aGk="),
      R"({"at":"2024-05-06T07:08:09.123Z","message":"hi"})");
}

TEST(Compute, SetsTheOtherFieldsOfAKeptEventWhenOneFails) {
  EXPECT_EQ(Rig(R"j({"type": "compute", "fields": {"n": "int(body)", "size": "size(body)"}})j")("secret"),
            R"({"size":6,"@error":"compute: the text is not a number","message":"secret"})");
}

TEST(Compute, DoesNotReuseAResultThatCameFromAnotherBody) {
  for (const std::string name : {"body", "message"}) {
    EXPECT_EQ(Rig(R"({"type": "compute", "fields": {"n": ")" + name + R"j(.size()"}})j").run({"a", "bb"}),
              (Texts{R"({"n":1,"message":"a"})", R"({"n":2,"message":"bb"})"}));
  }
}

TEST(Compute, RewritesParsedJsonOnlyWhenItReplacesAFieldWithWhatItMadeOfIt) {
  const auto body_after = [](const std::string& target) {
    const Rig rig(R"({"type": "parse_json"}, {"type": "compute", "fields": {")" + target +
                  R"j(": "size(user)"}})j");
    return std::string(rig.outcome({R"({"user": "ann"})"}).routes.at(0).batch->events.at(0).body);
  };
  EXPECT_EQ(body_after("user"), R"({"user":3})");
  EXPECT_EQ(body_after("length"), R"({"user": "ann"})");
}

TEST(Compute, SharesTheBatchsLimitOnGrowth) {
  const Rig rig(R"j({"type": "compute", "fields": {"big": "body.replace('', body)"}, "on_error": "drop"})j");
  const Processor::Outcome outcome = rig.outcome(Texts(8, std::string(2000, 'x')));
  EXPECT_EQ(outcome.dropped, 4);
  EXPECT_NE(rig.report().find("memory limit"), std::string::npos);
}

TEST(Route, TakesTheFirstThatHoldsInEitherForm) {
  const Rig rig("", R"j({"type": "route", "default": "main", "routes": [
      {"when": "body.startsWith('e')", "channels": "alerts", "optional": "copy"},
      {"when": {"ends_with": "!"}, "channels": []},
      {"when": "level != 'x'", "channels": "alerts"}]})j");
  const Processor::Outcome outcome = rig.outcome({"e1!", "a", "b!", "e2"});
  EXPECT_EQ(routes_of(rig, outcome), "alerts: e1! e2 | copy?: e1! e2 | main: a");
  EXPECT_EQ(outcome.filtered, 1);
  EXPECT_TRUE(rig.processor.is_light());
}

TEST(Route, CountsAFailedConditionAndStillDeliversTheEvent) {
  const std::string routes = R"j({"type": "route", "routes": [
      {"when": "int(body) > 5", "channels": "big"}, {"when": "body.contains('a')", "channels": "text"}])j";
  const Rig with_default("", routes + R"(, "default": "main"})");
  EXPECT_EQ(routes_of(with_default, with_default.outcome({"9", "a", "b", "1"})),
            "big: 9 | text: a | main: b 1");
  EXPECT_EQ(
      with_default.report(),
      R"([{"step":"selector.routes[0]","type":"route","failed":2,"error":"the text is not a number"}])");
  EXPECT_FALSE(with_default.processor.is_light());
  const Rig without("", routes + "}");
  const Processor::Outcome outcome = without.outcome({"b", "1"});
  EXPECT_EQ(routes_of(without, outcome), "big: b");
  EXPECT_EQ(outcome.unrouted, 1);
}

}  // namespace
}  // namespace rollway::processing
