#include "shared/base/units.h"

#include <gtest/gtest.h>

#include "shared/base/address.h"
#include "shared/base/secrets.h"
#include "shared/base/text.h"
#include "shared/log/log.h"
#include "tests/support/errors.h"

namespace rollway {
namespace {

TEST(Units, AreReadAsPeopleWriteThem) {
  EXPECT_EQ(parse_size("4MiB"), 4 * kMiB);
  EXPECT_EQ(parse_size(" 1.5 kib"), 1536);
  EXPECT_EQ(parse_size("2MB"), 2'000'000);
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("1.5h"), 90min);
  EXPECT_EQ(format_size(1536), "1.5KiB");
  EXPECT_EQ(format_duration(90s), "1.5m");
}

TEST(Units, WhatIsAmbiguousOrAbsurdIsRefused) {
  EXPECT_ERROR(parse_size("4"), R"(write it as "4MiB")");
  EXPECT_ERROR(parse_size("4M"), "unknown unit");
  EXPECT_ERROR(parse_size("-1B"), "is not a size");
  EXPECT_ERROR(parse_size("99999999TiB"), "too large");
  EXPECT_ERROR(parse_duration("nan s"), "is not a duration");
}

TEST(Address, HasAHostAndAPort) {
  EXPECT_EQ(Address::parse("kafka-1:9092"), (Address{"kafka-1", 9092}));
  EXPECT_EQ(Address::parse("[::1]:80").text(), "[::1]:80");
  EXPECT_ERROR(Address::parse("a:1,b:2"), "its own list item");
  EXPECT_ERROR(Address::parse("tcp://a:1"), "no scheme");
  EXPECT_ERROR(Address::parse("::1:80"), "IPv6");
  EXPECT_ERROR(Address::parse("a:65536"), "up to 65535");
}

TEST(Text, ALikelyWordIsSuggested) {
  EXPECT_EQ(closest("pahts", {"paths", "start"}), "paths");
  EXPECT_EQ(closest("Kafka", {"file", "kafka"}), "kafka");
  EXPECT_EQ(suggest("zebra", {"file", "kafka"}), "use one of file, kafka");
}

TEST(Text, QuotedTextCannotSteerATerminalOrShowASecret) {
  EXPECT_EQ(quote("a\x1b[2J\nb"), R"("a\x1b[2J\nb")");
  hide_secret("hunter22", "${env:PASSWORD}");
  EXPECT_EQ(quote(std::string(76, '.') + "hunter22").find("hunt"), std::string::npos);
  EXPECT_EQ(redact("is hunter22"), "is ${env:PASSWORD}");
}

TEST(Text, ANameCannotLeaveItsFolder) {
  for (const char* name : {"", ".", "..", "a/b", "-x", "a b"}) EXPECT_FALSE(is_name(name)) << name;
  EXPECT_TRUE(is_name("web-1.example_A"));
}

}  // namespace
}  // namespace rollway
