#include "node/fleet/status_record.h"

#include <gtest/gtest.h>

#include "node/fleet/directory.h"

namespace rollway::fleet {
namespace {

constexpr size_t kLimit = 16'000;

Json status_of(int topologies, int sources) {
  Json status = Json::object({{"id", "web-1"}});
  for (int t = 0; t < topologies; ++t) {
    Json& topology = status.at("topologies").set("topology-" + std::to_string(t), Json::parse(R"({
        "desired": 2, "running": 2, "state": "running", "rollout": "0123456789abcdef", "events": {"in": 5},
        "sinks": {"out": {"type": "kafka", "trouble": "no broker answers"}}})"));
    for (int s = 0; s < sources; ++s) {
      topology.at("sources")
          .at("source-" + std::to_string(s))
          .set("files", std::vector(20, std::string(50, 'x')));
    }
  }
  return status;
}

TEST(FitStatus, LeavesASmallOneAlone) { EXPECT_EQ(fit_status(status_of(1, 1), kLimit), status_of(1, 1)); }

TEST(FitStatus, KeepsWhatARolloutJudgesBy) {
  const Json fitted = fit_status(status_of(10, 100), kLimit);
  EXPECT_LE(fitted.dump().size(), kLimit);
  EXPECT_TRUE(fitted["cut"].flag());
  EXPECT_EQ(fitted["topologies"]["topology-9"]["sinks"]["out"]["trouble"].text(), "no broker answers");
  EXPECT_EQ(fitted["topologies"]["topology-9"]["events"]["in"].integer(), 5);
}

TEST(FitStatus, HoldsItsLimitWhateverTheNodeRuns) {
  for (const int count : {200, 1200})
    EXPECT_LE(fit_status(status_of(count, 0), kLimit).dump().size(), kLimit);
}

TEST(FitStatus, AmongHundredsOfTopologiesKeepsEveryVersionAndTheSinksThatMatter) {
  Json status = status_of(500, 0);
  for (JsonMember& topology : status.at("topologies").members()) {
    if (topology.key != "topology-7") topology.value.at("sinks").at("out").erase("trouble");
  }
  Json& tried = status.at("topologies").at("topology-499");
  tried.set("trial", true);
  tried.at("sinks").at("out").set("in_flight", 9);
  const Json fitted = fit_status(status, kLimit);
  EXPECT_LE(fitted.dump().size(), kLimit);
  EXPECT_EQ(fitted["brief"].members().size(), 498U);
  EXPECT_EQ(fitted["brief"]["topology-0"].integer(), 2);
  EXPECT_EQ(fitted["topologies"]["topology-7"]["sinks"]["out"]["trouble"].text(), "no broker answers");
  EXPECT_EQ(fitted["topologies"]["topology-499"], tried);
}

TEST(RecentEvents, ReachBackAFewSecondsHoweverOftenStatusIsWritten) {
  RecentEvents recent;
  Json status;
  for (int second = 0; second <= 20; ++second) {
    status.at("topologies").at("web").at("events").set("in", 100 * second);
    recent.annotate(status, Instant() + second * 1s);
  }
  EXPECT_EQ(status["topologies"]["web"]["recent"]["ms"].integer(), 3000);
  EXPECT_EQ(status["topologies"]["web"]["recent"]["in"].integer(), 300);
}

TEST(Listeners, AreAdvertisedAtAHostThatOthersCanReach) {
  const Json status = Json::parse(R"({"topologies": {"hub": {"sources": {
      "any": {"listen": "0.0.0.0:1"}, "one": {"listen": "10.0.0.5:2"}, "files": {}}}}})");
  EXPECT_EQ(advertised_listeners(status, "", "box").dump(), R"({"hub":{"any":"box:1","one":"10.0.0.5:2"}})");
  EXPECT_EQ(advertised_listeners(status, "outer", "box").dump(),
            R"({"hub":{"any":"outer:1","one":"outer:2"}})");
}

}  // namespace
}  // namespace rollway::fleet
