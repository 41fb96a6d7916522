#include <gtest/gtest.h>

#include "node/net/http/request_reader.h"
#include "tests/support/otlp.h"

namespace rollway::otlp_test {
namespace {

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

// The number of events, or the status and message of the error.
std::string outcome(std::string_view body, Encoding encoding = Encoding::kProtobuf) {
  try {
    return std::to_string(receive(body, encoding)->events.size());
  } catch (const net::HttpError& error) {
    return fmt::format("{} {}", error.status, error.what());
  }
}

std::string empty_records(size_t count) { return nested(2, repeated(nested(2, ""), count)); }

TEST(ExportedEvents, AnEmptyRequestIsValid) {
  EXPECT_EQ(outcome(""), "0");
  EXPECT_EQ(outcome("", Encoding::kJson), "0");
  EXPECT_EQ(outcome("{}", Encoding::kJson), "0");
}

TEST(ExportedEvents, TheirNumberIsLimited) {
  EXPECT_EQ(outcome(nested(1, empty_records(200'000))), "200000");
  EXPECT_EQ(outcome(nested(1, empty_records(200'001))),
            "413 a request may hold 200000 events; send fewer at a time");
}

TEST(ExportedEvents, TheMemoryOfTheirValuesIsLimited) {
  const std::string refusal = "413 in memory the records would take over 16MiB";
  EXPECT_TRUE(outcome(request_of(repeated(nested(6, ""), 400'000))).starts_with(refusal));
  EXPECT_TRUE(outcome(nested(1, nested(2, repeated(nested(2, nested(5, varint(2, 1))), 170'000)) +
                                    nested(1, nested(1, key_value("", "")))))
                  .starts_with(refusal));
  const std::string json = json_request_of(repeated("{},", 600'000) + "{}");
  EXPECT_TRUE(outcome(json, Encoding::kJson).starts_with("413 the JSON has so many values"));
}

TEST(ExportedEvents, ALargeResourceCannotBeMultipliedByEmptyRecords) {
  const std::string resource = nested(1, nested(1, key_value("k", nested(1, std::string(100'000, 'x')))));
  EXPECT_EQ(outcome(nested(1, resource + empty_records(100))), "100");
  EXPECT_TRUE(outcome(nested(1, resource + empty_records(200))).starts_with("413 the resources and scopes"));
}

}  // namespace
}  // namespace rollway::otlp_test
