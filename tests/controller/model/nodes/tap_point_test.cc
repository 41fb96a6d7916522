#include "controller/model/nodes/tap_point.h"

#include <gtest/gtest.h>

#include "tests/support/errors.h"

namespace rollway::model {
namespace {

TEST(TapTarget, APointMayBeShortenedWhileItNamesOnlyOne) {
  const Json status = Json::parse(R"({"id": "n", "topologies": {
    "a": {"sources": {"in": {}}, "channels": {"q": {}, "old": {"stranded": true}}, "sinks": {"out": {}}},
    "b": {"sources": {"in": {}}, "channels": {"r": {}}, "sinks": {"end": {}}}}})");
  const auto find = [&](const char* wanted) {
    const TapPoint found = find_point(from_json<status::Node>(status), wanted);
    return found.topology + " " + found.point;
  };
  EXPECT_EQ(find("out"), "a sinks.out");
  EXPECT_EQ(find("channels.r"), "b channels.r");
  EXPECT_EQ(find("b/in"), "b sources.in");
  EXPECT_EQ(find("a/"), "a channels.q");
  EXPECT_ERROR(find("sources.in"), "name one point of n: a/sources.in, b/sources.in");
  EXPECT_ERROR(find(""), "name one point");
  EXPECT_ERROR(find("old"), "has no point \"old\"");
}

}  // namespace
}  // namespace rollway::model
