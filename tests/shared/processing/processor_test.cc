#include <thread>

#include "tests/shared/processing/rig.h"

namespace rollway::processing {
namespace {

// "main:a,b audit?:b": each route's bodies, with ? on an optional one.
std::string routes(const Rig& rig, const Processor::Outcome& outcome) {
  std::string text;
  for (const Processor::Route& route : outcome.routes) {
    text += rig.processor.channels()[route.channel].channel + (route.required ? ":" : "?:");
    for (const Event& event : route.batch->events) text.append(event.body) += ',';
    text.back() = ' ';
  }
  return text.substr(0, text.size() - 1);
}

bool holds(const std::string& condition, const std::string& input) {
  return Rig(R"({"type": "drop", "when": )" + condition + "}")(input) == "gone";
}

TEST(Selector, ReplicatesTheUntouchedBatch) {
  const Rig rig("", R"({"type": "replicating", "channels": ["a", "b", "a"], "optional": ["b", "c"]})");
  auto batch = Rig::batch_of({"x", "y"});
  const Batch* original = batch.get();
  const Processor::Outcome outcome = rig.processor.run(std::move(batch));
  EXPECT_EQ(routes(rig, outcome), "a:x,y b?:x,y c?:x,y");
  for (const Processor::Route& route : outcome.routes) EXPECT_EQ(route.batch.get(), original);
  EXPECT_TRUE(rig.processor.channels()[0].is_required);
  EXPECT_FALSE(rig.processor.channels()[1].is_required);
  EXPECT_TRUE(rig.processor.is_light());
}

TEST(Selector, MultiplexesByExactValueAndAddsOptionalChannelsToMappingOrDefault) {
  const Rig rig("", R"({"type": "multiplexing", "field": "@body", "default": "rest",
      "mapping": {"CZ": "home", "US": ["home", "abroad"]}, "optional": {"US": ["home", "audit"], "DE": "audit"}})");
  EXPECT_EQ(routes(rig, rig.outcome({"CZ", "US", "DE", "cz", "CZ"})),
            "home:CZ,US,CZ abroad:US rest:DE,cz audit?:US,DE");
}

TEST(Selector, KeepsOrderOnAChannelThatIsOptionalForOnlySomeEvents) {
  const Rig rig(
      "", R"({"type": "multiplexing", "field": "@body", "mapping": {"r": "c"}, "optional": {"o": "c"}})");
  EXPECT_EQ(routes(rig, rig.outcome({"o", "r", "o"})), "c:o,r,o");
  EXPECT_EQ(routes(rig, rig.outcome({"o"})), "c?:o");
}

TEST(Selector, CountsEventsWithNoChannelAsFilteredOnlyWhereThatWasMeant) {
  const Rig rig("", R"({"type": "multiplexing", "field": "n", "mapping": {"1": "a", "2": []}})");
  const Processor::Outcome outcome = rig.outcome({R"(={"n": 1})", R"(={"n": 2})", R"(={"n": 3})", "x"});
  EXPECT_EQ(as_json(*outcome.routes.at(0).batch), Texts{R"({"n":1})"});
  EXPECT_EQ(outcome.filtered, 1);
  EXPECT_EQ(outcome.unrouted, 2);
}

TEST(Condition, AppliesEachTest) {
  const std::string event =
      R"(={"message": "GET /health", "n": "404", "ip": "10.1.2.3", "tags": ["a", "b"], "z": null})";
  for (const char* condition : {
           R"({"contains": ["nothing", "health"]})",
           R"({"field": "message", "starts_with": "GET", "ends_with": "th", "regex": "/h"})",
           R"({"field": "n", "equals": 404, "at_least": 404, "below": 500, "above": -1, "at_most": 404})",
           R"({"field": "ip", "network": ["::1", "10.0.0.0/15"]})",
           R"({"field": "tags", "equals": "b"})",
           R"({"field": "z", "exists": false})",
           R"({"not": {"field": "gone", "equals": "x"}})",
           R"({"any": [{"equals": "x"}, {"all": [{"exists": true}, {"field": "n", "exists": true}]}]})",
       }) {
    EXPECT_TRUE(holds(condition, event)) << condition;
  }
  for (const char* condition : {
           R"({"equals": "GET"})",
           R"({"contains": "health", "starts_with": "POST"})",
           R"({"field": "n", "above": 404})",
           R"({"field": "ip", "above": 0})",
           R"({"field": "ip", "network": ["10.0.0.0/16", "fd00::/8"]})",
           R"({"field": "gone", "regex": ""})",
           R"({"not": [{"equals": "x"}, {"exists": true}]})",
           R"({"all": [{"exists": true}, {"equals": "x"}]})",
       }) {
    EXPECT_FALSE(holds(condition, event)) << condition;
  }
}

TEST(Condition, IsRefusedIfItTestsNothing) {
  for (const std::string condition : {"{}", R"({"field": "a"})", R"({"any": []})", R"({"not": {}})",
                                      R"({"equals": [null]})", R"({"network": "10.0.0.0/33"})"}) {
    EXPECT_NE(build_error(R"({"type": "drop", "when": )" + condition + "}"), "") << condition;
  }
  EXPECT_NE(build_error(R"({"type": "if", "then": []})").find(R"(add "when")"), std::string::npos);
}

TEST(Condition, IsDecidedByAnotherTestDespiteALimit) {
  EXPECT_TRUE(holds(R"({"any": [{"regex": )" + kSlowPattern + R"(}, {"ends_with": "!"}]})", kSlowText));
  EXPECT_FALSE(holds(R"({"not": {"regex": )" + kSlowPattern + "}}", kSlowText));
}

TEST(If, RunsOneBranchAndKeepsTheOrder) {
  const Rig rig(R"({"type": "if", "when": {"starts_with": "a"},
      "then": [{"type": "uppercase"}, {"type": "drop", "when": {"equals": "AX"}}],
      "else": [{"type": "static", "fields": {"other": true}}]})");
  EXPECT_EQ(rig.run({"a1", "b", "ax", "a2"}),
            (Texts{R"({"message":"A1"})", R"({"other":true,"message":"b"})", R"({"message":"A2"})"}));
  EXPECT_EQ(rig.report(), R"([{"step":"interceptors[0].then[1]","type":"drop","filtered":1}])");
}

TEST(Failure, IsMarkedAndCountedAndLeavesTheOtherEventsAlone) {
  const Rig rig(R"({"type": "convert", "fields": {"a": "integer", "b": "integer"}})");
  EXPECT_EQ(rig.run({R"(={"a": "1", "b": "2"})", R"(={"a": "1", "b": "x"})", R"(={"a": "3"})"}),
            (Texts{R"({"a":1,"b":2})", R"({"a":1,"b":"x","@error":"convert: a value is not a number"})",
                   R"({"a":3})"}));
  EXPECT_EQ(rig.report(),
            R"([{"step":"interceptors[0]","type":"convert","failed":1,"error":"a value is not a number"}])");
}

TEST(Failure, MayBeMarkedInMetadata) {
  EXPECT_EQ(Rig(R"({"type": "parse_json", "error_field": "@metadata.bad"},
                   {"type": "uppercase", "when": {"field": "@metadata.bad", "exists": true}})")("x"),
            R"({"message":"X"})");
}

TEST(Failure, DropsOrDeadLettersTheOriginalEvent) {
  const Rig rig(R"({"type": "uppercase"}, {"type": "parse_json", "on_error": "dead_letter"},
                   {"type": "convert", "fields": {"N": "float"}, "on_error": "drop"})");
  const Processor::Outcome outcome = rig.outcome({"bad", R"({"n": "x"})", R"({"n": 1})", "worse"});
  EXPECT_EQ(outcome.dropped, 1);
  EXPECT_EQ(outcome.routes.at(0).batch->events.size(), 1);
  ASSERT_EQ(outcome.rejections.size(), 1);
  EXPECT_EQ(outcome.rejections[0].cause.reason, "parse_failed");
  EXPECT_EQ(outcome.rejections[0].cause.detail, "interceptors[1] (parse_json): the text is not JSON");
  EXPECT_EQ(as_json(*outcome.rejections[0].batch), (Texts{R"({"message":"bad"})", R"({"message":"worse"})"}));
}

TEST(Failure, CountsALimitApartFromANonMatchAndNamesThePattern) {
  const Rig rig(R"({"type": "regex_extractor", "fields": "w", "on_error": "dead_letter", "regex": )" +
                kSlowPattern + "}");
  const Processor::Outcome outcome = rig.outcome({kSlowText, "?", "?", "fine"});
  ASSERT_EQ(outcome.rejections.size(), 2);
  EXPECT_EQ(outcome.rejections[0].cause.reason, "parse_failed");
  EXPECT_EQ(outcome.rejections[1].cause.reason, "regex_limit");
  const Json step = Json::parse(rig.report()).items().at(0);
  EXPECT_EQ(step["unmatched"].integer(), 2);
  EXPECT_EQ(step["limit"].integer(), 1);
  EXPECT_EQ(step["pattern"].dump(), kSlowPattern);
}

TEST(Failure, OfAFilterKeepsTheEvent) {
  for (const std::string exclude : {"true", "false"}) {
    std::string step = R"({"type": "regex_filter", "regex": )" + kSlowPattern;
    EXPECT_EQ(Rig(step.append(R"(, "exclude": )").append(exclude) += '}')(kSlowText),
              R"({"@error":"regex_filter: the pattern hit its limit","message":")" + kSlowText + "\"}");
  }
}

TEST(Failure, OfMaskingWithholdsTheText) {
  const std::string mask = R"({"type": "search_replace", "regex": "a+")";
  const std::string when = R"("when": {"regex": )" + kSlowPattern + "}";
  const Texts steps = {
      R"({"type": "search_replace", "regex": )" + kSlowPattern + "}",
      mask + ", " + when + "}",
      R"({"type": "if", )" + when + R"(, "else": )" + mask + "}}",
  };
  for (const std::string& step : steps) {
    EXPECT_EQ(Json::parse(Rig(step)(kSlowText))["message"].text(), "[withheld]") << step;
  }
  const Rig late(R"({"type": "search_replace", "regex": "x|(\\w+\\s?)+$", "field": ["a", "b"]})");
  EXPECT_EQ(late(R"(={"a": "safe", "b": ["x )" + kSlowText + "\"]}"),
            R"({"a":"[withheld]","b":"[withheld]","@error":"search_replace: the pattern hit its limit"})");
  EXPECT_EQ(Json::parse(Rig(R"({"type": "remove_fields", "fields": "secret", )" + when +
                            "}")(R"(={"secret": 1, "message": ")" + kSlowText + "\"}"))["secret"],
            Json());
}

TEST(Processor, SharesFieldsBetweenEventsThatCameWithTheSame) {
  const Rig rig(
      R"({"type": "static", "fields": {"path": "/log/shop/a.log"}}, {"type": "host"}, {"type": "timestamp"},
                   {"type": "regex_extractor", "field": "path", "regex": "/log/(\\w+)/", "fields": "topic"})");
  const Processor::Outcome outcome = rig.outcome({"a", "b", R"(={"own": 1})"});
  const std::vector<Event>& events = outcome.routes.at(0).batch->events;
  EXPECT_TRUE(events[0].fields.same_as(events[1].fields));
  EXPECT_EQ(events[1].fields.find("topic")->text(), "shop");
  EXPECT_NE(events[2].fields.find("own"), nullptr);
}

TEST(Processor, YieldsAfterALimitAndResumes) {
  const Rig rig(R"({"type": "regex_filter", "on_error": "drop", "regex": )" + kSlowPattern + "}");
  Processor::Run run(rig.processor, Rig::batch_of({"a", kSlowText, "?", kSlowText, "b"}), {});
  EXPECT_FALSE(run.advance(0ms));
  EXPECT_FALSE(run.advance(0ms));
  const Processor::Outcome outcome = run.advance(Millis::max()).value();
  EXPECT_EQ(routes(rig, outcome), "main:a,b");
  EXPECT_EQ(outcome.dropped, 2);
  EXPECT_EQ(outcome.filtered, 1);
}

TEST(Processor, IsOutlivedByItsBatches) {
  const Processor::Outcome outcome =
      Rig(R"({"type": "static", "fields": {"a.key": "a value"}})").outcome({"x"});
  EXPECT_EQ(as_json(*outcome.routes.at(0).batch), Texts{R"({"a":{"key":"a value"},"message":"x"})"});
}

TEST(Processor, CountsExactlyAcrossThreads) {
  const Rig rig(R"({"type": "regex_filter", "regex": "DEBUG", "exclude": true})");
  EXPECT_FALSE(rig.processor.is_light());
  const auto work = [&rig] {
    for (int i = 0; i < 200; ++i) EXPECT_EQ(rig.run({"DEBUG", "INFO"}), Texts{R"({"message":"INFO"})"});
  };
  {
    const std::jthread first(work);
    const std::jthread second(work);
  }
  EXPECT_EQ(rig.report(), R"([{"step":"interceptors[0]","type":"regex_filter","filtered":400}])");
}

}  // namespace
}  // namespace rollway::processing
