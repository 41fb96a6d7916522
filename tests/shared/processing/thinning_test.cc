#include <random>
#include <set>
#include <thread>

#include "shared/base/text.h"
#include "tests/shared/processing/rig.h"

// sample, throttle and dedupe.
namespace rollway::processing {
namespace {

Texts bodies_of(const Processor::Outcome& outcome) {
  Texts bodies;
  for (const Processor::Route& route : outcome.routes) {
    for (const Event& event : route.batch->events) bodies.emplace_back(event.body);
  }
  return bodies;
}

Texts flush(const Rig& rig) {
  const Processor::Outcome outcome = rig.processor.run(std::make_unique<Batch>(), {.is_last = true});
  return outcome.routes.empty() ? Texts() : as_json(*outcome.routes[0].batch);
}

Texts numbered(size_t count, const char* pattern = "line {}") {
  Texts lines;
  for (size_t i = 0; i < count; ++i) lines.push_back(fmt::format(fmt::runtime(pattern), i));
  return lines;
}

std::string at(int second, const std::string& text) {
  return fmt::format(R"(={{"@timestamp":{},"message":"{}"}})", 1'700'000'000'000 + second * 1000, text);
}

TEST(Sample, KeepsItsRate) {
  const Texts lines = numbered(20'000);
  EXPECT_EQ(Rig(R"({"type": "sample", "rate": 0})").outcome(lines).filtered, 20'000);
  EXPECT_EQ(Rig(R"({"type": "sample", "rate": 1})").outcome(lines).filtered, 0);
  EXPECT_NEAR(Rig(R"({"type": "sample", "rate": 0.1})").outcome(lines).filtered, 18'000, 400);
  EXPECT_NE(build_error(R"({"type": "sample", "rate": 10})").find("from 0 to 1"), std::string::npos);
}

TEST(Sample, KeepsTheSameLinesWhenTheyAreReadAgainAndTwoStepsMultiply) {
  const auto kept = [] {
    std::unique_ptr<Batch> batch = Rig::batch_of(numbered(20'000));
    batch->origin = 7;
    return bodies_of(Rig(R"({"type": "sample", "rate": 0.5}, {"type": "sample", "rate": 0.5})")
                         .processor.run(std::move(batch)));
  };
  EXPECT_EQ(kept(), kept());
  EXPECT_NEAR(kept().size(), 5000, 300);
}

TEST(Sample, ChoosesByTheKeyAloneAndTheSameInEveryRelease) {
  const Texts traces = numbered(20, R"(={{"trace":"{0}","message":"{0}"}})");
  const Texts kept = bodies_of(Rig(R"({"type": "sample", "rate": 0.3, "key": "trace"})").outcome(traces));
  EXPECT_EQ(join(kept, " "), "0 1 4 6 10 15 17 18 19");
  const Texts as_numbers = numbered(20, R"(={{"other":1,"id":{0},"message":"{0}"}})");
  EXPECT_EQ(bodies_of(Rig(R"({"type": "sample", "rate": 0.3, "key": "id"})").outcome(as_numbers)), kept);
  for (const std::string& body :
       bodies_of(Rig(R"({"type": "sample", "rate": 0.1, "key": "trace"})").outcome(traces)))
    EXPECT_EQ(std::ranges::count(kept, body), 1);
}

TEST(Throttle, LimitsEachKeyAcrossBatchesAndThenReports) {
  const Rig rig(
      R"({"type": "throttle", "limit": 2, "per": "1h", "key": "app"}, {"type": "tags", "add": "later"})");
  const Texts first{R"(={"app":"a","message":"1"})", R"(={"app":"a","message":"2"})",
                    R"(={"app":"b","message":"3"})", "4"};
  EXPECT_FALSE(rig.outcome(first).has_held_back);
  const Processor::Outcome second = rig.outcome(first);
  EXPECT_EQ(bodies_of(second), (Texts{"3", "4"}));
  EXPECT_TRUE(second.has_held_back && second.filtered == 2);
  EXPECT_EQ(flush(rig),
            Texts{R"({"app":"a","throttled":2,"tags":["later"],"message":"throttle left out 2 events"})"});
  EXPECT_EQ(flush(rig), Texts());
}

TEST(Throttle, StartsAgainAfterItsPeriod) {
  const Rig rig(R"({"type": "throttle", "limit": 1, "per": "1ms"})");
  EXPECT_EQ(bodies_of(rig.outcome({"a", "b"})), Texts{"a"});
  std::this_thread::sleep_until(*rig.processor.next_expiry());
  EXPECT_EQ(bodies_of(rig.outcome({"c"})), (Texts{"throttle left out 1 event", "c"}));
}

TEST(Throttle, GoesByTheEventsOwnTimeInAnyOrder) {
  const Rig rig(R"({"type": "throttle", "limit": 1, "per": "10s"})");
  EXPECT_EQ(bodies_of(rig.outcome({at(0, "a"), at(10, "b"), at(9, "no"), at(20, "c"), at(11, "no")})),
            (Texts{"a", "b", "c"}));
}

TEST(Throttle, LetsABacklogUseThePeriodsThatItWaitedOnce) {
  const Rig rig(R"({"type": "throttle", "limit": 10, "per": "1h"})");
  const Processor::RunSettings behind{.behind_since = epoch_millis() - Millis(210min).count()};
  EXPECT_EQ(bodies_of(rig.processor.run(Rig::batch_of(numbered(30)), behind)).size(), 30);
  EXPECT_EQ(bodies_of(rig.processor.run(Rig::batch_of(numbered(30)), behind)).size(), 10);
}

TEST(Dedupe, KeepsTheFirstAndCanCountTheRest) {
  const Rig silent(R"({"type": "dedupe"})");
  EXPECT_EQ(bodies_of(silent.outcome({"a", "b", "a", R"(={"host":"x","message":"a"})"})),
            (Texts{"a", "b", "a"}));
  EXPECT_EQ(flush(silent), Texts());
  const Rig counting(R"({"type": "dedupe", "key": "body", "count_field": "repeats"})");
  EXPECT_EQ(bodies_of(counting.outcome({"a", "b", R"(={"n":1,"message":"a"})", "a"})), (Texts{"a", "b"}));
  EXPECT_EQ(flush(counting), Texts{R"({"n":1,"repeats":2,"message":"a"})"});
}

TEST(Dedupe, TakesNoTwoKeysForOne) {
  const Texts events{R"(={"a":"xy","b":"z"})",
                     R"(={"a":"x","b":"yz"})",
                     R"(={"a":"x"})",
                     R"(={"b":"x"})",
                     R"(={"a":["x"]})",
                     R"(={"a":[["x"]]})",
                     R"(={"a":{"x":null}})",
                     R"(={"a":""})",
                     R"(={"a":[]})",
                     R"(={"c":1})",
                     R"(={"c":1})"};
  EXPECT_EQ(Rig(R"({"type": "dedupe", "key": ["a", "b"]})").outcome(events).filtered, 0);
}

TEST(Dedupe, GoesByTheEventsOwnTime) {
  const Rig rig(R"({"type": "dedupe", "key": "@body", "window": "10s"})");
  EXPECT_EQ(rig.outcome({at(5, "a"), at(14, "a"), at(15, "a"), at(60, "a")}).filtered, 1);
}

TEST(Dedupe, ForgetsTheOldestKeysPastItsMemoryAndStillReportsThem) {
  const Rig rig(R"({"type": "dedupe", "max_memory": "64KiB", "count_field": "n"})");
  rig.outcome({"old", "old"});
  EXPECT_EQ(std::ranges::count(rig.run(numbered(1000)), R"({"n":1,"message":"old"})"), 1);
  EXPECT_EQ(bodies_of(rig.outcome({"old", "line 999"})), Texts{"old"});
}

TEST(Dedupe, NeitherSeesNorRemembersAReplayOrADeadLettersPreview) {
  const Rig rig(
      R"({"type": "convert", "fields": {"n": "integer"}, "on_error": "dead_letter"}, {"type": "dedupe", "key": "k"},
                   {"type": "remove_fields", "fields": "secret"})");
  EXPECT_EQ(rig.outcome({R"(={"k":1,"n":"x"})"}).rejections.size(), 1);
  EXPECT_EQ(rig.outcome({R"(={"k":1})"}).filtered, 0);
  EXPECT_EQ(rig.processor.run(Rig::batch_of({R"(={"k":1})"}), {.is_replay = true}).filtered, 0);
}

TEST(Dedupe, ReportsFromInsideABranchToTheStepsBehindIt) {
  const Rig rig(R"({"type": "if", "when": {"equals": "a"}, "then": [{"type": "tags", "add": "no"}],
                    "else": [{"type": "dedupe", "count_field": "n"}, {"type": "tags", "add": "inner"}]},
                   {"type": "tags", "add": "outer"})");
  rig.outcome({"b", "b"});
  EXPECT_EQ(flush(rig), Texts{R"({"n":1,"tags":["inner","outer"],"message":"b"})"});
}

// A step that removes nothing here must leave the result as it is, although it cuts the chain into stages.
TEST(Stages, CarryAllThatLaterStepsNeed) {
  const std::string before = R"({"type": "parse_json"}, {"type": "parse_json", "field": "inner"},
                                {"type": "search_replace", "regex": "\\d{4}", "replacement": "#"},)";
  const std::string after =
      R"({"type": "remove_fields", "fields": "secret"}, {"type": "uuid", "stable": true},
                               {"type": "grok", "field": "n", "pattern": "^\\d", "on_error": "dead_letter"})";
  std::mt19937 random(19);
  Texts lines;
  for (size_t i = 0; i < 6000; ++i) {
    lines.push_back(fmt::format(R"({{"n":"{}{}","inner":"{{\"secret\":{}}}","pad":"{}"}})",
                                random() % 50 == 0 ? "x" : "", random() % 3000, i,
                                std::string(random() % 400, 'p')));
  }
  const auto run = [&](const std::string& steps) {
    std::unique_ptr<Batch> batch = Rig::batch_of(lines);
    batch->origin = 7;
    const Processor::Outcome outcome = Rig(steps).processor.run(std::move(batch));
    return std::pair(as_json(*outcome.routes.at(0).batch), as_json(*outcome.rejections.at(0).batch));
  };
  EXPECT_EQ(run(before + R"({"type": "throttle", "limit": 1000000},)" + after), run(before + after));
}

}  // namespace
}  // namespace rollway::processing
