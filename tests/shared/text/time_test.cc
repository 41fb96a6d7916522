#include <gtest/gtest.h>

#include <random>

#include "shared/base/error.h"
#include "shared/json/json.h"
#include "shared/text/template.h"
#include "shared/text/time_format.h"

namespace rollway::text {
namespace {

int64_t at(std::string_view time) { return parse_iso_time(time)->epoch_millis(); }

std::string parsed(std::string_view format, std::string_view text, std::string_view zone = "UTC",
                   std::string_view now = "2024-06-15T12:00:00Z") {
  const std::optional<EpochTime> time = TimeFormat(format).parse(text, Zone(zone), at(now));
  return time ? format_time(time->millis) : "none";
}

std::string written(std::string_view format, int64_t time, std::string_view zone = "UTC") {
  Arena arena;
  return std::string(TimeFormat(format).write({time}, Zone(zone), arena).text());
}

TEST(TimeFormat, ReadsTheFormsThatLogsUse) {
  const std::vector<std::pair<const char*, const char*>> same_time = {
      {"iso8601", "2024-05-06T07:08:09.120Z"},
      {"ISO8601", "2024-05-06 09:08:09,120999 +0200"},
      {"yyyy-MM-dd HH:mm:ss,SSS", " 2024-05-06 07:08:09,12\r"},
      {"dd/MMM/yyyy:HH:mm:ss.S Z", "06/May/2024:00:08:09.120 -0700"},
      {"EEE MMMM d yy h:mm:ss.SSS a", "monday MAY  6 24 7:08:09.120 am"},
      {"yyyyMMdd'T'HHmmss.SSSXXX", "20240506T123809.120+05:30"},
      {"%Y-%m-%dT%H:%M:%S.%f%z", "2024-05-06T07:08:09.120000Z"},
      {"%d o'%b %Y %T.%L", "06 o'May 2024 07:08:09.120"},
      {"unix", "1714979289.12"},
      {"UNIX_MS", "1714979289120"},
      {"unix_ns", "1714979289120999999"},
  };
  for (const auto& [format, text] : same_time)
    EXPECT_EQ(parsed(format, text), "2024-05-06T07:08:09.120Z") << format;
  EXPECT_EQ(parsed("yyyy-MM-dd h a", "2024-05-06 12 AM"), "2024-05-06T00:00:00.000Z");
  EXPECT_EQ(parsed("unix", "-0.5"), "1969-12-31T23:59:59.500Z");
}

TEST(TimeFormat, RejectsWhatIsNoTime) {
  for (const char* text :
       {"", "2023-02-29", "2024-13-01", "2024-05-06T24:00", "2024-05-06T07:08+25:00", "2024-05-06x"}) {
    EXPECT_EQ(parsed("iso8601", text), "none") << text;
  }
  for (const char* text :
       {"", "1e", "1e99", "e9", "1e+-1", "99999999999999999999999", "1714979289120", "1."}) {
    EXPECT_EQ(parsed("unix", text), "none") << text;
  }
  EXPECT_EQ(parsed("HH:mm z", "07:08 CST"), "none");
  for (const char* format : {"", "yyyy-MM-ddTHH", "'open", "%Q", "%"})
    EXPECT_THROW(TimeFormat{format}, Error) << format;
  EXPECT_THROW(Zone("Mars/Olympus"), Error);
  EXPECT_THROW(Zone("/usr/share/zoneinfo/Europe/Paris"), Error);
}

TEST(TimeFormat, FollowsAZonesChangesOfClock) {
  EXPECT_EQ(parsed("iso8601", "2024-01-10 12:00", "Europe/Paris"), "2024-01-10T11:00:00.000Z");
  EXPECT_EQ(parsed("iso8601", "2024-07-10 12:00", "Europe/Paris"), "2024-07-10T10:00:00.000Z");
  EXPECT_EQ(parsed("iso8601", "2054-07-10 12:00", "Europe/Paris"), "2054-07-10T10:00:00.000Z");
  EXPECT_EQ(parsed("iso8601", "2024-03-31 02:30", "Europe/Paris"), "2024-03-31T01:30:00.000Z");
  EXPECT_EQ(parsed("iso8601", "2024-10-27 02:30", "Europe/Paris"), "2024-10-27T00:30:00.000Z");
  EXPECT_EQ(parsed("iso8601", "2024-07-10 12:00Z", "Europe/Paris"), "2024-07-10T12:00:00.000Z");
  EXPECT_EQ(parsed("iso8601", "2024-07-10 12:00", "+08:00"), "2024-07-10T04:00:00.000Z");
  EXPECT_EQ(written("iso8601", at("2024-07-10T10:00Z"), "America/St_Johns"), "2024-07-10T07:30:00.000-02:30");
}

TEST(TimeFormat, SuppliesAMissingYearOrDate) {
  const char* syslog = "MMM d HH:mm:ss";
  EXPECT_EQ(parsed(syslog, "Dec 31 23:59:59", "UTC", "2025-01-01T00:00:05Z"), "2024-12-31T23:59:59.000Z");
  EXPECT_EQ(parsed(syslog, "Jan  1 00:00:05", "UTC", "2024-12-31T23:59:59Z"), "2025-01-01T00:00:05.000Z");
  EXPECT_EQ(parsed(syslog, "Feb 29 01:00:00", "UTC", "2025-01-10T00:00:00Z"), "2024-02-29T01:00:00.000Z");
  EXPECT_EQ(parsed("HH:mm", "07:08"), "2024-06-15T07:08:00.000Z");
}

TEST(TimeFormat, WritesEachPart) {
  const int64_t time = at("2024-05-06T19:08:09.120Z");
  EXPECT_EQ(written("EEEE EEE, d MMMM MMM M yy hh a SSSSSS Z X", time),
            "Monday Mon, 6 May May 5 24 07 PM 120000 +0000 Z");
  EXPECT_EQ(written("unix", time), "1715022489");
  EXPECT_EQ(written("unix_us", time), "1715022489120000");
}

// The time in `text`, written in another format.
std::string converted(std::string_view format, std::string_view text, std::string_view output = "iso8601",
                      std::string_view output_zone = "UTC") {
  Arena arena;
  const std::optional<EpochTime> time = TimeFormat(format).parse(text, Zone(), 0);
  return time ? std::string(TimeFormat(output).write(*time, Zone(output_zone), arena).text()) : "none";
}

TEST(TimeFormat, KeepsNanoseconds) {
  const char* iso = "2024-05-06T07:08:09.012345678Z";
  const std::vector<std::pair<const char*, const char*>> same_time = {
      {"iso8601", iso},
      {"unix_ns", "1714979289012345678"},
      {"%F %T.%N%:z", "2024-05-06 07:08:09.012345678+00:00"},
      {"%s.%N", "1714979289.012345678"},
      {"%s%9N", "1714979289012345678"},
      {"yyyy DDD kk:mm:ss n", "2024 127 07:08:09 12345678"},
  };
  for (const auto& [format, text] : same_time) {
    EXPECT_EQ(converted(format, text), iso) << format;
    EXPECT_EQ(converted("iso8601", iso, format), text) << format;
  }
  EXPECT_EQ(converted("unix", "1714979289.0123456789"), iso);
  EXPECT_EQ(converted("unix_ms", "1714979289012.345678"), iso);
  EXPECT_EQ(converted("unix_us", "1714979289012345"), "2024-05-06T07:08:09.012345Z");
  EXPECT_EQ(converted("iso8601", iso, "unix_us"), "1714979289012345");
  EXPECT_EQ(converted("iso8601", iso, "unix_ms"), "1714979289012");
  EXPECT_EQ(converted("iso8601", iso, "iso8601", "+02:00"), "2024-05-06T09:08:09.012345678+02:00");
  EXPECT_EQ(converted("iso8601", "9999-12-31T23:59:59.999999999Z", "unix_ns"), "253402300799999999999");
}

TEST(TimeFormat, CountsBackFrom1970) {
  EXPECT_EQ(converted("unix_ns", "-1"), "1969-12-31T23:59:59.999999999Z");
  EXPECT_EQ(converted("unix_ns", "-1", "unix_us"), "-1");
  for (const char* text : {"0", "7", "-7", "1000000", "-1000000", "-1000001", "-999999"})
    EXPECT_EQ(converted("unix_ns", text, "unix_ns"), text);
}

TEST(TimeFormat, ReadsEpochsWithAnExponentExactly) {
  EXPECT_EQ(converted("unix", "1.71497928925E9"), "2024-05-06T07:08:09.250Z");
  EXPECT_EQ(converted("unix", "171497928925e-2"), "2024-05-06T07:08:09.250Z");
  EXPECT_EQ(converted("unix_ms", "1.714979289123e+12"), "2024-05-06T07:08:09.123Z");
  EXPECT_EQ(converted("unix_ns", "1.714979289000000001e18"), "2024-05-06T07:08:09.000000001Z");
  EXPECT_EQ(converted("unix", "1e9"), "2001-09-09T01:46:40.000Z");
}

TEST(TimeFormat, ReadsDaysOfTheYear) {
  EXPECT_EQ(parsed("yyyy DDD:HH", "2024 060:10"), "2024-02-29T10:00:00.000Z");
  EXPECT_EQ(parsed("%j/%Y", "060/2023"), "2023-03-01T00:00:00.000Z");
  EXPECT_EQ(parsed("DDD", "365"), "2023-12-31T00:00:00.000Z");
  for (const char* text : {"2023366", "2024367", "2024000"}) EXPECT_EQ(parsed("%Y%j", text), "none") << text;
}

TEST(TimeFormat, ReadsTheAbbreviationsOfItsZone) {
  for (const char* format : {"yyyy-MM-dd HH:mm z", "%F %R %Z", "iso8601"}) {
    const auto in_berlin = [format](const char* text) { return parsed(format, text, "Europe/Berlin"); };
    EXPECT_EQ(in_berlin("2024-10-27 02:30 CEST"), "2024-10-27T00:30:00.000Z");
    EXPECT_EQ(in_berlin("2024-10-27 02:30 CET"), "2024-10-27T01:30:00.000Z");
    EXPECT_EQ(in_berlin("2024-07-10 12:00 CET"), "2024-07-10T11:00:00.000Z");
    EXPECT_EQ(in_berlin("2024-07-10 12:00 UTC"), "2024-07-10T12:00:00.000Z");
    EXPECT_EQ(in_berlin("2024-07-10 12:00 PDT"), "none");
    EXPECT_EQ(parsed(format, "2024-01-10 12:00 CST", "Asia/Shanghai"), "2024-01-10T04:00:00.000Z");
    EXPECT_EQ(parsed(format, "2024-01-10 12:00 CST", "America/Chicago"), "2024-01-10T18:00:00.000Z");
  }
  for (const char* format : {"yyyy-MM-dd HH:mm Z z", "iso8601"})
    EXPECT_EQ(parsed(format, "2024-01-10 12:00 +0900 JST"), "2024-01-10T03:00:00.000Z");
}

TEST(TimeFormat, ReadsBackWhatItWritesAndAgreesWithLibc) {
  std::mt19937_64 random(5);
  for (int i = 0; i < 500; ++i) {
    const auto time = static_cast<int64_t>(random() % 2'100'000'000'000);
    EXPECT_EQ(written("iso8601", time), format_time(time));
    for (const char* format : {"iso8601", "unix_ms", "EEE dd MMMM yyyy hh:mm:ss.SSS a Z"}) {
      EXPECT_EQ(parsed(format, written(format, time, "America/New_York")), format_time(time)) << format;
    }
  }
}

std::string rendered(std::string_view text, std::string_view fields, Template::Cleaner clean = nullptr) {
  Batch batch;
  batch.received = at("2024-05-06T07:08:09Z");
  const Event event{.fields = Value::of_json(Json::parse(fields), batch.arena)};
  std::string scratch;
  const Template parsed(text);
  return std::string(parsed.render(event, batch, scratch, clean).value_or("none"));
}

TEST(Template, ResolvesFieldsFallbacksAndTheEventsTime) {
  EXPECT_EQ(rendered("%{a.b}-%{n}-%{c:x:y}-100%%", R"({"a": {"b": "t"}, "n": 5, "c": null})"),
            "t-5-x:y-100%");
  EXPECT_EQ(rendered(R"(%{a\.b}%{l}%{gone:})", R"({"a.b": true, "l": [1]})"), "true[1]");
  EXPECT_EQ(rendered("x%{gone}", "{}"), "none");
  EXPECT_EQ(rendered("%Y/%m/%d/%H", "{}"), "2024/05/06/07");
  EXPECT_EQ(rendered("%Y/%m/%d/%H", R"({"@timestamp": "2020-01-01T00:30:00+01:00"})"), "2019/12/31/23");
  EXPECT_EQ(rendered("%Y", R"({"@timestamp": 1000})"), "1970");
  EXPECT_EQ(rendered("%Y", R"({"@timestamp": "soon"})"), "2024");
}

TEST(Template, CleansOnlyWhatCameFromTheEvent) {
  const auto hide = [](std::string& text, size_t start) { text.replace(start, std::string::npos, "_"); };
  EXPECT_EQ(rendered("a/%{f}/%{g:b/c}", R"({"f": "../x"})", hide), "a/_/b/c");
}

TEST(Template, RefusesMalformedText) {
  for (const char* text : {"%", "%x", "%{a", "%{}", "%{[a][b]}", "%{+YYYY}"})
    EXPECT_THROW(Template{text}, Error) << text;
}

}  // namespace
}  // namespace rollway::text
