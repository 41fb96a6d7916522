#include "node/admin/pages.h"

#include <gtest/gtest.h>

#include "node/admin/metrics.h"

namespace rollway::admin {
namespace {

status::Node parse_status(std::string_view text) { return from_json<status::Node>(Json::parse(text)); }

std::string readiness(std::string_view status) {
  const AdminPage page = admin_page("/readyz", [&] { return parse_status(status); }, nullptr);
  return std::to_string(page.status) + " " + page.body;
}

testing::AssertionResult has_line(const std::string& text, const std::string& line) {
  if (text.find("\n" + line + "\n") != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << text;
}

TEST(Readiness, NeedsOneRunningTopologyWhateverTheOthersAndItsSinksDo) {
  EXPECT_EQ(readiness(R"({"topologies": {"a": {"state": "rejected"},
                          "b": {"state": "rejected", "running": 3, "sinks": {"out": {"trouble": "down"}}}}})"),
            "200 ready\n");
}

TEST(Readiness, SaysWhyNothingRuns) {
  EXPECT_EQ(readiness(R"({"zookeeper": {"connected": true}, "topologies": {"a": {"state": "pending"},
                          "b": {"state": "rejected", "error": "address in use"}}})"),
            "503 not ready: a is pending\nnot ready: b is rejected: address in use\n");
}

TEST(Readiness, ANodeWithNothingToRunIsReadyOnceItsFleetHasAnswered) {
  EXPECT_TRUE(readiness(R"({"zookeeper": {"connected": false}})").starts_with("503"));
  EXPECT_TRUE(readiness(R"({"zookeeper": {"connected": true}, "topologies": {"a": {"state": "withdrawn"}}})")
                  .starts_with("200"));
}

TEST(Metrics, LabelValuesStayText) {
  status::Node status;
  status.topologies["web"].dropped["a\"b\\c\nd\xFF"] = 2;
  EXPECT_TRUE(
      has_line(format_metrics(status),
               "rollway_drop_reasons_total{topology=\"web\",reason=\"a\\\"b\\\\c\\nd\xEF\xBF\xBD\"} 2"));
}

TEST(Metrics, CountersStartAtZeroAndUnknownTimesAreLeftOut) {
  const std::string text = format_metrics(parse_status(
      R"({"topologies": {"web": {"sinks": {"new": {}, "old": {"last_ack": 1714979289123, "trouble": "down"}}}}})"));
  EXPECT_TRUE(has_line(text, R"(rollway_sink_events_total{topology="web",sink="new"} 0)"));
  EXPECT_TRUE(has_line(text, R"(rollway_sink_trouble{topology="web",sink="new"} 0)"));
  EXPECT_TRUE(has_line(text, R"(rollway_sink_trouble{topology="web",sink="old"} 1)"));
  EXPECT_TRUE(
      has_line(text, R"(rollway_sink_last_ack_timestamp_seconds{topology="web",sink="old"} 1714979289.123)"));
  EXPECT_EQ(text.find(R"(timestamp_seconds{topology="web",sink="new"})"), std::string::npos);
}

}  // namespace
}  // namespace rollway::admin
