#include "node/sources/syslog/message.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "shared/json/json.h"

namespace rollway::sources::syslog {
namespace {

// 2025-01-01T00:30:00Z
constexpr int64_t kReceived = 1'735'691'400'000;

// The parts of a message but for its priority, as one flat object.
std::string parts_of(std::string_view text, std::string_view zone = "+01:00") {
  Arena arena;
  const Event event = read_syslog_message(text, {.zone = text::Zone(zone)}, kReceived, arena).value();
  const Json fields = event.fields.to_json();
  Json parts = fields.has("syslog") ? fields["syslog"] : Json::object();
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
  EXPECT_FALSE(read_syslog_message("\r\n", {}, kReceived, arena));
}

TEST(SyslogMessage, TakesNoTextForAHostOrATag) {
  for (const char* text :
       {R"({"user":"kim"})", R"({"user": "kim", "ok": true})", "CEF:0|Shop|Door Lock|1|5|shut|3|",
        "CEF: 0|Shop|", "verdict=drop port=22", "Disk is nearly full", "2000 packets lost", "1.5 GB left",
        "[core] up", "alone", "INFO started", "ERROR: no disk", "warning: no disk", "<a>b</a> c",
        "http://shop.test/a failed", "-10 degrees"}) {
    const std::string body = Json(text).dump();
    EXPECT_EQ(parts_of(std::string("<13>Jun  5 10:00:00 ") + text),
              R"({"at":"2024-06-05T09:00:00.000Z","body":)" + body + "}");
    EXPECT_EQ(parts_of(std::string("<13>Jun  5 10:00:00 web-1 ") + text),
              R"({"host":"web-1","at":"2024-06-05T09:00:00.000Z","body":)" + body + "}");
  }
  EXPECT_EQ(parts_of(R"(<13>Jun  5 10:00:00 web {"a": 1})"),
            R"({"host":"web","at":"2024-06-05T09:00:00.000Z","body":"{\"a\": 1}"})");
  EXPECT_EQ(parts_of(R"(<13>1 2024-06-05T10:00:00Z web {"a": 1, "b": 2})"),
            R"({"host":"web","at":"2024-06-05T10:00:00Z","body":"{\"a\": 1, \"b\": 2}"})");
  EXPECT_EQ(parts_of("<13>1 2024-06-05T10:00:00Z web-1 the disk is full"),
            R"({"host":"web-1","at":"2024-06-05T10:00:00Z","body":"the disk is full"})");
}

TEST(SyslogMessage, ReadsEachFormOfTime) {
  for (const char* time :
       {"Jun 5 2021 10:00:00", "Jun 05 10:00:00 2021", "2021 Jun  5 10:00:00", "Sat Jun  5 10:00:00 2021",
        "JUN 5 09:00:00 UTC 2021", "Jun 5 2021 11:00:00 CEST", "Jun  5 2021 17:00:00+08:00",
        "2021-06-05 10:00:00", "2021-06-05T10:00:00", "2021-6-5 18:00:00+09:00 DST", "2021/06/05 10:00:00",
        "2021-06-05 04:00:00 -0500", "2021-06-05T11:00:00+0200", " Jun 5 2021 10:00:00,000",
        "Jun 5 2021 10:00:00 CST"}) {
    EXPECT_EQ(parts_of(std::string("<13>") + time + " web su: ok"),
              R"({"host":"web","app":"su","at":"2021-06-05T09:00:00.000Z","body":"ok"})")
        << time;
  }
  EXPECT_EQ(parts_of("<13>Jun  5 10:00:00.123456 su: ok"),
            R"({"app":"su","at":"2024-06-05T09:00:00.123456Z","body":"ok"})");
}

TEST(SyslogMessage, TheZoneHasTheOffsetOfTheMessagesDate) {
  EXPECT_EQ(parts_of("<13>Jul  1 12:00:00 a: b", "America/New_York"),
            R"({"app":"a","at":"2024-07-01T16:00:00.000Z","body":"b"})");
  EXPECT_EQ(parts_of("<13>1 2024-12-01T12:00:00 - a - - - b", "America/New_York"),
            R"({"app":"a","at":"2024-12-01T17:00:00.000Z","body":"b"})");
}

TEST(SyslogMessage, WithoutAPriorityAHeaderNeedsATimeAndASender) {
  Arena arena;
  const Event event = read_syslog_message("Jun  5 10:00:00 web su[3]: ok", {}, kReceived, arena).value();
  EXPECT_EQ(event.fields.to_json()["syslog"].dump(), R"({"host":"web","app":"su","pid":"3"})");
  EXPECT_EQ(event.body, "ok");
  EXPECT_EQ(parts_of("2024-06-05 10:00:00 INFO up"), R"({"body":"2024-06-05 10:00:00 INFO up"})");
  EXPECT_EQ(parts_of("su[3]: ok"), R"({"body":"su[3]: ok"})");
}

TEST(SyslogMessage, ReadsCiscosHeadersAndKeepsTheMnemonic) {
  const std::string at = R"("at":"2024-06-05T09:00:00.000Z",)";
  const std::string id = R"("id":"FAN-2-STOP",)";
  const std::string host = R"("host":"edge",)";
  const std::string sequence = R"("sequence":"17",)";
  const std::vector<std::pair<std::string, std::string>> headers{
      {"17: *Jun  5 10:00:00.000: ", id + sequence + at},
      {"17: edge: 000912: .Jun  5 2024 09:00:00 UTC: ", host + id + sequence + at},
      {"17: edge RP/0/RP0/CPU0:Jun  5 02:00:00.000 PDT: envmon[8]: ",
       host + R"("app":"envmon","pid":"8",)" + id + sequence + at},
      {"17: Jun  5 10:00:00 HQT: ", id + sequence + at},
      {"17: ", id + sequence},
      {"edge: Jun  5 10:00:00: ", host + id + at},
      {"Jun 05 2024 10:00:00 edge : ", host + id + at},
      {"Jun 05 2024 10:00:00: ", id + at},
      {"Jun  5 10:00:00 edge: ", host + id + at},
      {"edge : ", host + id},
      {": 2024 Jun  5 09:00:00 GMT: ", id + at},
      {"2024 Jun  5 10:00:00 edge ", host + id + at},
      {"", id},
  };
  for (const auto& [header, parts] : headers) {
    EXPECT_EQ(parts_of("<186>" + header + "%FAN-2-STOP: tray 1"),
              "{" + parts + R"("body":"%FAN-2-STOP: tray 1"})")
        << header;
  }
  EXPECT_EQ(parts_of("<186>17: 3w1d: %FAN-2-STOP: x"),
            "{" + id + sequence + R"("body":"3w1d: %FAN-2-STOP: x"})");
  EXPECT_EQ(parts_of("<13>404: no such page"), R"({"body":"404: no such page"})");
  EXPECT_EQ(parts_of("<13>due: Jun  5 10:00:00 today"), R"({"body":"due: Jun  5 10:00:00 today"})");
}

TEST(SyslogMessage, ReadsHuaweiMerakiAndFortiGate) {
  EXPECT_EQ(parts_of("<188>Jun  5 2024 10:00:00 Core %%01FAN/4/STOP(l)[6]:tray 1"),
            R"({"host":"Core","id":"FAN/4/STOP","at":"2024-06-05T09:00:00.000Z",)"
            R"("body":"%%01FAN/4/STOP(l)[6]:tray 1"})");
  EXPECT_EQ(
      parts_of("<188>Jun  5 2024 10:00:00 Core FAN/4/STOP:OID 1.3"),
      R"({"host":"Core","id":"FAN/4/STOP","at":"2024-06-05T09:00:00.000Z","body":"FAN/4/STOP:OID 1.3"})");
  EXPECT_EQ(parts_of("<134>1 1717578000.123456789 Lobby flows allow src=a dst=b"),
            R"({"host":"Lobby","at":"2024-06-05T09:00:00.123456789Z","body":"flows allow src=a dst=b"})");
  for (const auto& [pairs, time] : std::vector<std::pair<std::string, std::string>>{
           {R"(date=2024-06-05 time=10:00:00 msg="a devname=b" devname="fw")", "09:00:00.000"},
           {R"(date=2024-06-05,time=02:00:00,devname=fw,tz="-0700")", "09:00:00.000"},
           {R"(date=2024-06-05 time=17:00:00 devname="fw" eventtime=1717578000000000007)",
            "09:00:00.000000007"}}) {
    EXPECT_EQ(parts_of("<189>" + pairs),
              R"({"host":"fw","at":"2024-06-05T)" + time + R"(Z","body":)" + Json(pairs).dump() + "}");
  }
}

TEST(SyslogMessage, TheBodyOfAnyDamagedMessageIsItsEnd) {
  std::minstd_rand random(3);
  for (int i = 0; i < 5000; ++i) {
    constexpr std::array kMessages{
        R"(<13>1 - h a 1 m [a b="c\"" d="e"][f] text)", "<13>Jan  1 01:29:00 CET 2024 h a[1]: text",
        "<13>1: h: 2: *Jan  1 2024 01:29:00.1 UTC: %A-1-B: text", "<13>1 1717578000.1 h text",
        R"(<13>date=2024-06-05 time=10:00:00 devname="h" tz="+0100")"};
    std::string text = kMessages[i % kMessages.size()];
    text[random() % text.size()] = "<>[]\"\\ =:-1x"[random() % 12];
    text.resize(1 + random() % text.size());
    Arena arena;
    EXPECT_TRUE(text.ends_with(read_syslog_message(text, {}, kReceived, arena).value().body)) << text;
  }
}

}  // namespace
}  // namespace rollway::sources::syslog
