#include "node/fleet/status_record.h"

#include <gtest/gtest.h>

#include "node/fleet/directory.h"

namespace rollway::fleet {
namespace {

constexpr size_t kLimit = 16'000;

status::Node status_of(int topologies, int sources) {
  status::Node status{.id = "web-1"};
  for (int t = 0; t < topologies; ++t) {
    status::Topology& topology = status.topologies["topology-" + std::to_string(t)];
    topology = from_json<status::Topology>(Json::parse(R"({
        "desired": 2, "running": 2, "state": "running", "rollout": "0123456789abcdef", "events": {"in": 5},
        "sinks": {"out": {"type": "kafka", "trouble": "no broker answers"}}})"));
    for (int s = 0; s < sources; ++s)
      topology.sources["source-" + std::to_string(s)].files =
          std::vector(20, status::File{std::string(50, 'x')});
  }
  return status;
}

TEST(FitStatus, LeavesASmallOneAlone) {
  EXPECT_EQ(fit_status(status_of(1, 1), kLimit), to_json(status_of(1, 1)));
}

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
  status::Node status = status_of(500, 0);
  for (auto& [name, topology] : status.topologies) {
    if (name != "topology-7") topology.sinks["out"].trouble.reset();
  }
  status::Topology& tried = status.topologies["topology-499"];
  tried.trial = true;
  tried.sinks["out"].in_flight = 9;
  const Json fitted = fit_status(status, kLimit);
  EXPECT_LE(fitted.dump().size(), kLimit);
  EXPECT_EQ(fitted["brief"].members().size(), 498U);
  EXPECT_EQ(fitted["brief"]["topology-0"].integer(), 2);
  EXPECT_EQ(fitted["topologies"]["topology-7"]["sinks"]["out"]["trouble"].text(), "no broker answers");
  Json expected = to_json(tried);
  expected.at("sinks").at("out").erase("channel");  // a detail, which every component loses first
  EXPECT_EQ(fitted["topologies"]["topology-499"], expected);
}

TEST(RecentEvents, ReachBackAFewSecondsHoweverOftenStatusIsWritten) {
  RecentEvents recent;
  status::Node status;
  for (int second = 0; second <= 20; ++second) {
    status.topologies["web"].events.in = 100 * second;
    recent.annotate(status, Instant() + second * 1s);
  }
  EXPECT_EQ(status.topologies["web"].recent->ms, 3000);
  EXPECT_EQ(status.topologies["web"].recent->in, 300);
}

TEST(Listeners, AreAdvertisedAtAHostThatOthersCanReach) {
  const Json status = Json::parse(R"({"topologies": {"hub": {"sources": {
      "any": {"listen": "0.0.0.0:1"}, "one": {"listen": "10.0.0.5:2"}, "files": {}}}}})");
  const auto advertised = [&](const char* advertise) {
    return to_json(advertised_listeners(from_json<status::Node>(status), advertise, "box")).dump();
  };
  EXPECT_EQ(advertised(""), R"({"hub":{"sources":{"any":"box:1","one":"10.0.0.5:2"}}})");
  EXPECT_EQ(advertised("outer"), R"({"hub":{"sources":{"any":"outer:1","one":"outer:2"}}})");
}

}  // namespace
}  // namespace rollway::fleet
