#include "node/lines/syslog_message.h"

#include <gtest/gtest.h>

#include <random>

#include "shared/json/json.h"

namespace rollway {
namespace {

// 2025-01-01T00:30:00Z, an hour east of Greenwich.
constexpr LocalClock kClock{1'735'691'400'000, 3600};

// The parts of a message with priority 13, as one flat object.
std::string parts_of(std::string_view text) {
  Arena arena;
  const Event event = read_syslog_message(text, false, kClock, arena).value();
  const Json fields = event.fields.to_json();
  Json parts = fields["syslog"];
  for (const char* same : {"priority", "facility", "severity", "level"}) parts.erase(same);
  if (fields.has("@timestamp")) parts.set("at", fields["@timestamp"]);
  parts.set("body", event.body);
  return parts.dump();
}

TEST(SyslogMessage, ReadsRfc5424) {
  EXPECT_EQ(
      parts_of("<13>1 2024-05-06T07:08:09.000123+02:00 web shop 7 PAID - \xEF\xBB\xBFok\n"),
      R"({"host":"web","app":"shop","pid":"7","id":"PAID","at":"2024-05-06T07:08:09.000123+02:00","body":"ok"})");
  EXPECT_EQ(parts_of("<13>1 - - - - - -"), R"({"body":""})");
}

TEST(SyslogMessage, KeepsRepeatedAndEscapedParameters) {
  EXPECT_EQ(parts_of(R"(<13>1 - - - - - [a ip="1" b="\]\\\n" ip="2"][c] ok)"),
            R"({"data":{"a":{"b":"]\\\\n","ip":["1","2"]},"c":{}},"body":"ok"})");
}

TEST(SyslogMessage, LeavesBrokenStructuredDataInTheBody) {
  EXPECT_EQ(parts_of(R"(<13>1 - web - - - [a b="open)"), R"({"host":"web","body":"[a b=\"open"})");
  EXPECT_EQ(parts_of("<13>1 - web - - - -5 degrees"), R"({"host":"web","body":"-5 degrees"})");
}

TEST(SyslogMessage, GuessesTheYearAndZoneOfRfc3164) {
  EXPECT_EQ(parts_of("<13>Dec 31 23:59:00 web su[7]: ok"),
            R"({"host":"web","app":"su","pid":"7","at":"2024-12-31T22:59:00.000Z","body":"ok"})");
  EXPECT_EQ(parts_of("<13>Jan  1 01:29:00.5 su: ok"),
            R"({"app":"su","at":"2025-01-01T00:29:00.500Z","body":"ok"})");
  EXPECT_EQ(parts_of("<13>2024-05-06T07:08:09Z fe80::1 no tag"),
            R"({"host":"fe80::1","at":"2024-05-06T07:08:09Z","body":"no tag"})");
}

TEST(SyslogMessage, KeepsWhatIsNoHeaderAsText) {
  EXPECT_EQ(parts_of("<13>error: 1 of 2"), R"({"body":"error: 1 of 2"})");
  EXPECT_EQ(parts_of("<13>1 of the two disks has just failed"),
            R"({"body":"1 of the two disks has just failed"})");
  EXPECT_EQ(parts_of("<13>Feb 30 01:02:03 web x"), R"({"body":"Feb 30 01:02:03 web x"})");
  EXPECT_EQ(parts_of("<192>out of range"), R"({"body":"<192>out of range"})");
  Arena arena;
  EXPECT_FALSE(read_syslog_message("\r\n", false, kClock, arena));
}

TEST(SyslogMessage, TheBodyOfAnyDamagedMessageIsItsEnd) {
  std::minstd_rand random(3);
  for (int i = 0; i < 5000; ++i) {
    std::string text =
        i % 2 == 0 ? R"(<13>1 - h a 1 m [a b="c\"" d="e"][f] text)" : "<13>Jan  1 01:29:00 h a[1]: text";
    text[random() % text.size()] = "<>[]\"\\ =:-1x"[random() % 12];
    text.resize(1 + random() % text.size());
    Arena arena;
    EXPECT_TRUE(text.ends_with(read_syslog_message(text, false, kClock, arena).value().body)) << text;
  }
}

}  // namespace
}  // namespace rollway
