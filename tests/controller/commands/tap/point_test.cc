#include "controller/commands/tap/point.h"

#include <gtest/gtest.h>

#include "tests/support/errors.h"

namespace rollway::commands {
namespace {

std::string address(const char* profile) {
  return admin_address("n", from_json<fleet::Profile>(Json::parse(profile)), "here").text();
}

TEST(TapTarget, TheAdminAddressIsTheOneThatThisMachineCanReach) {
  EXPECT_EQ(address(R"({"admin": "0.0.0.0:9", "host": "there"})"), "there:9");
  EXPECT_EQ(address(R"({"admin": "[::]:9", "host": "there", "advertise": "10.0.0.1"})"), "10.0.0.1:9");
  EXPECT_EQ(address(R"({"admin": "127.0.0.1:9", "host": "here"})"), "127.0.0.1:9");
  EXPECT_ERROR(address(R"({"admin": "127.0.0.1:9", "host": "there"})"), "ssh -L 9:127.0.0.1:9 there");
  EXPECT_ERROR(address(R"({"host": "there"})"), "start it with --admin");
}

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
}  // namespace rollway::commands
