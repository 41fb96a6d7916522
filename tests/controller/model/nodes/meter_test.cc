#include <gtest/gtest.h>

#include "controller/model/nodes/meter.h"
#include "controller/model/nodes/receiver_index.h"
#include "tests/support/node_reports.h"

namespace rollway::model {
namespace {

class MeterTest : public testing::Test {
 protected:
  void report(int64_t at, int64_t in, int64_t sink, const char* session = "a") {
    put_node(nodes, "n",
             fmt::format(R"({{"session": "{}", "at": {}, "topologies": {{"t": {{
      "events": {{"in": {}, "queued": 7}}, "sources": {{"a": {{"lag": 5}}, "b": {{"lag": 6}}}},
      "sinks": {{"s": {{"out": {}}}}}}}}}}})",
                         session, at, in, sink));
    meter.update(nodes);
  }
  std::optional<double> rate(const char* point) const { return meter.rate("n", "t", point); }

  Nodes nodes;
  Meter meter;
};

TEST_F(MeterTest, ARateTakesTwoStatusesAndFollowsTheLastSeconds) {
  report(0, 100, 0);
  EXPECT_EQ(meter.load(nodes["n"]).to_json().dump(), R"({"queued":7,"lag":11})");
  report(30'000, 400, 0);
  EXPECT_EQ(rate("in"), 10);
  for (int second = 1; second <= 4; ++second) report(30'000 + 1000 * second, 400 + 500 * second, 0);
  EXPECT_EQ(rate("in"), 500);
  EXPECT_EQ(rate("sinks.s"), 0);
  EXPECT_EQ(rate("sinks.none"), std::nullopt);
}

TEST_F(MeterTest, AReplacedSinkStartsAnew) {
  report(0, 0, 9000);
  report(1000, 100, 20);
  EXPECT_EQ(rate("sinks.s"), std::nullopt);
  report(2000, 200, 120);
  EXPECT_EQ(rate("sinks.s"), 100);
}

TEST_F(MeterTest, ARestartAClockThatGoesBackAndGoingOfflineLeaveNoRate) {
  report(0, 0, 0);
  report(1000, 1'000'000, 0, "b");
  EXPECT_EQ(rate("in"), std::nullopt);
  report(500, 1'000'001, 0, "b");
  EXPECT_EQ(rate("in"), std::nullopt);
  report(1500, 1'000'002, 0, "b");
  EXPECT_EQ(rate("in"), 1);
  nodes["n"].live = nullptr;
  meter.update(nodes);
  EXPECT_EQ(rate("in"), std::nullopt);
}

TEST(ReceiverIndex, AnAddressLeadsToTheOneNodeThatCanHaveIt) {
  Nodes nodes;
  const auto listen = [&](const char* id, const char* address, const char* profile) {
    put_node(
        nodes, id,
        fmt::format(R"({{"topologies": {{"hub": {{"sources": {{"in": {{"listen": "{}"}}}}}}}}}})", address),
        profile);
  };
  listen("c1", "0.0.0.0:7400", R"({"host": "Hub.east.example", "advertise": "10.0.0.1"})");
  listen("c2", "0.0.0.0:7400", R"({"host": "hub.west.example"})");
  listen("gone", "10.0.0.3:7400", "");
  listen("near", "127.0.0.1:7500", R"({"host": "web-1"})");
  listen("far", "127.0.0.1:7600", R"({"host": "web-2"})");
  const NodeReport& sender = put_node(nodes, "agent", "{}", R"({"host": "web-1"})");
  const ReceiverIndex receivers(nodes);
  const std::map<std::string, std::string> expected{
      {"c1:7400", "c1"},       {"c2.example:7400", "c2"}, {"hub.east.example:7400", "c1"},
      {"10.0.0.1:7400", "c1"}, {"10.0.0.3:7400", "gone"}, {"localhost:7500", "near"},
      {"hub:7400", ""},        {"10.0.0.2:7400", ""},     {"c1:7401", ""},
      {"127.0.0.1:7600", ""},  {"web-2:7600", ""},        {"${env:HUB}", ""}};
  for (const auto& [address, id] : expected) {
    const SourceOnNode* const found = receivers.find(sender, address);
    EXPECT_EQ(found == nullptr ? "" : found->node, id) << address;
  }
}

}  // namespace
}  // namespace rollway::model
