#include "node/sources/http/posted_events.h"

#include <gtest/gtest.h>

#include "shared/codec/codec.h"

namespace rollway::sources::http {
namespace {

using namespace std::string_literals;

// The events as the json codec writes them, or the status and message of the error.
std::string post(std::string body, const std::string& type = "", Format format = Format::kAuto) {
  try {
    const auto batch =
        read_posted_events({.headers = {{"content-type", type}}, .body = std::move(body)}, format, 1 << 20);
    std::string events;
    for (const Event& event : batch->events) events += codec::event_as_json(event);
    return events;
  } catch (const net::HttpError& error) {
    return fmt::format("{} {}", error.status, error.what());
  }
}

TEST(PostedEvents, AnArrayIsFlumesOnlyIfEveryItemIs) {
  EXPECT_EQ(post(R"([{"body": "a", "headers": null}, {"body": 5}])"), R"({"message":"a"}{"message":"5"})");
  EXPECT_EQ(post(R"([{"body": "a"}, {"body": "b", "n": 1}])"), R"({"body":"a"}{"body":"b","n":1})");
  EXPECT_EQ(post(R"([{"body": "a"}])", "", Format::kJson), R"({"body":"a"})");
  EXPECT_EQ(post(" [ ] "), "");
}

TEST(PostedEvents, OneDocumentMaySpreadOverLines) {
  EXPECT_EQ(post("\xEF\xBB\xBF{\r\n \"message\": \"a\"\r\n}\r\n"), R"({"message":"a"})");
}

TEST(PostedEvents, TextIsNeverTakenForJson) {
  EXPECT_EQ(post("{}", "text/plain"), R"({"message":"{}"})");
  EXPECT_EQ(post("{}", "application/json", Format::kLines), R"({"message":"{}"})");
}

TEST(PostedEvents, OtherCharsetsAreConverted) {
  EXPECT_EQ(post("caf\xE9", "text/plain; charset=\"ISO-8859-1\""), R"({"message":"café"})");
  EXPECT_EQ(post("\xFE\xFF\0[\0{\0}\0]"s, "application/json; charset=UTF-16"), R"({"message":""})");
  EXPECT_EQ(post("x", "text/plain; charset=martian"), R"(415 the charset "martian" is not known; use UTF-8)");
}

TEST(PostedEvents, ShiftJisKeepsTheBackslash) {
  EXPECT_EQ(post("{\"message\": \"\\\"\x95\x5C~\"}", "application/json; charset=Shift_JIS"),
            R"({"message":"\"表~"})");
}

TEST(PostedEvents, BytesThatAreNotTheDeclaredTextAreRejected) {
  EXPECT_EQ(post("\xFF\xFEh\0i\0"s),
            "415 the body begins with the byte order mark of UTF-16; add charset=UTF-16 to its Content-Type");
  EXPECT_TRUE(post("\x1F\x8B\x08\0\0"s).starts_with("415 the body is gzip data"));
  EXPECT_TRUE(post("\xFF", "text/plain; charset=gbk//ignore").starts_with("415 the charset"));
}

TEST(PostedEvents, AnErrorNamesThePlace) {
  EXPECT_EQ(post("{}\n\n7"), "400 line 3 is not a JSON object");
  EXPECT_EQ(post("[{}, 7]"), "400 item 2 is not a JSON object");
  EXPECT_EQ(post(R"([{"text": "a"}])", "", Format::kFlume),
            R"(400 item 1 is not {"headers": {...}, "body": "..."})");
  EXPECT_EQ(post("{}", "", Format::kFlume),
            R"(400 expected a JSON array of {"headers": {...}, "body": "..."})");
}

TEST(PostedEvents, TheirNumberIsBounded) {
  std::string lines;
  for (int i = 0; i <= 200'000; ++i) lines += "a\n";
  EXPECT_EQ(post(lines), "413 a request may hold 200000 events; send fewer at a time");
}

}  // namespace
}  // namespace rollway::sources::http
