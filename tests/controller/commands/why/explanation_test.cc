#include "controller/commands/why/explanation.h"

#include <gtest/gtest.h>

#include "tests/support/node_reports.h"

namespace rollway::commands {
namespace {

using Verdict = Explanation::Verdict;

constexpr const char* kUp = R"({"connected": true})";
constexpr const char* kDown = R"({"connected": false, "error": "refused"})";
constexpr const char* kBlocked = R"({"trouble": "Kafka is down"})";

// Every node runs the topology t: sources.in to channels.q to sinks.out.
class ExplanationTest : public testing::Test {
 protected:
  void run(const std::string& id, const std::string& sink,
           const std::string& channel = R"({"type": "memory"})") {
    put_node(
        nodes, id,
        fmt::format(R"({{"topologies": {{"t": {{"running": 1, "sources": {{"in": {{"listen": "0.0.0.0:1"}}}},
      "channels": {{"q": {}}}, "sinks": {{"out": {}}}}}}}}})",
                    channel, sink));
  }
  void relay(const char* east, const char* west) {
    run("agent", fmt::format(R"({{"hosts": {{"east:1": {}, "west:1": {}}}}})", east, west));
  }
  Explanation explain(int awaited) {
    const DiagramOf diagram = [](const model::NodeReport&, const std::string&) {
      return model::Diagram{{{"sinks.out", model::Box::Kind::kSink, "out", "relay"}},
                            {{"sources.in", "channels.q"}, {"channels.q", "sinks.out"}}};
    };
    const Json readers =
        Json::parse(fmt::format(R"([{{"topology": "t", "source": "in", "file": {{"excluded_by": "x"}}}},
      {{"topology": "t", "source": "in", "file": {{"files": [{{"size": 9, "read": 9, "acknowledged": {}}}]}}}}])",
                                9 - awaited));
    return explain_file(nodes, nodes.at("agent"), from_json<std::vector<status::FileReader>>(readers),
                        diagram);
  }

  model::Nodes nodes;
};

TEST_F(ExplanationTest, OneCollectorThatWorksIsEnough) {
  run("east", kBlocked);
  run("west", "{}");
  relay(kUp, kUp);
  EXPECT_EQ(explain(5).verdict, Verdict::kUnderWay);
  EXPECT_EQ(explain(0).verdict, Verdict::kDelivered);
  EXPECT_EQ(explain(0).receivers, (std::vector<std::string>{"east", "west"}));
}

TEST_F(ExplanationTest, TheFurthestBlockedHopIsTheCause) {
  run("east", kBlocked);
  run("west", "{}");
  relay(kUp, kDown);
  EXPECT_EQ(explain(5).verdict, Verdict::kBlocked);
  EXPECT_TRUE(explain(5).summary.starts_with("Its lines are held up at sinks.out on east"))
      << explain(5).summary;
  EXPECT_NE(explain(0).summary.find("New lines would be held up at sinks.out on east"), std::string::npos);
}

TEST_F(ExplanationTest, AcknowledgedLinesOnADiskAreNotCalledDelivered) {
  run("east", "{}", R"({"type": "file", "queued": 3})");
  run("west", "{}");
  relay(kUp, kUp);
  EXPECT_EQ(explain(0).verdict, Verdict::kUnderWay);
  run("east", kBlocked, R"({"type": "file", "queued": 3})");
  EXPECT_EQ(explain(0).verdict, Verdict::kBlocked);
  EXPECT_NE(explain(0).summary.find("sinks.out on east"), std::string::npos) << explain(0).summary;
}

TEST_F(ExplanationTest, AnOfflineCollectorIsNamed) {
  run("east", "{}");
  nodes["east"].live = nullptr;
  relay(kDown, kDown);
  EXPECT_EQ(explain(5).summary, "Its lines are held up at east, which is offline.");
}

TEST_F(ExplanationTest, ALoopOfRelaysIsToldOnce) {
  relay(kUp, kDown);
  run("east", R"({"hosts": {"agent:1": {"connected": true}}})");
  EXPECT_EQ(explain(5).receivers, std::vector<std::string>{"east"});
  EXPECT_LT(explain(5).lines.size(), 12);
}

}  // namespace
}  // namespace rollway::commands
