#include "shared/json/json.h"

#include <gtest/gtest.h>

#include "shared/json/parse.h"
#include "tests/support/errors.h"

namespace rollway {
namespace {

TEST(Json, ASavedFileGivesWhatACleanOneDoes) {
  const Json clean = Json::parse(R"({"a":[1,true,null],"b":"x"})");
  EXPECT_EQ(Json::parse("\xEF\xBB\xBF// note\r\n{\r\n\r\n \"b\": \"x\", /* why */\r\n\t\"a\": [1, true, "
                        "null,],\r\n} // end"),
            clean);
}

TEST(Json, NumbersAndOrderSurvive) {
  const std::string text = R"({"z":18446744073709551616123,"a":1.50,"e":0.1e-2147483630})";
  EXPECT_EQ(Json::parse(text).dump(), text);
}

TEST(Json, ValuesKnowWhereTheyStood) {
  const Json json = Json::parse("{\n  \"é\": /* , */ [1,\n 22]}");
  const auto place = [](Location location) { return fmt::format("{}:{}", location.line, location.column); };
  EXPECT_EQ(place(json.members()[0].key_location), "2:3");
  EXPECT_EQ(place(json["é"].location), "2:16");
  EXPECT_EQ(place(json["é"].items()[1].location), "3:2");
}

TEST(Json, MistakesAreNamedWithTheirPlace) {
  EXPECT_ERROR(Json::parse("{\"a\": 1\n \"b\": 2}"), "line 2, column 2: expected ',' or '}'");
  EXPECT_ERROR(Json::parse("{\"a\": \xE2\x80\x9Cx\xE2\x80\x9D}"), "straight double quotes");
  EXPECT_ERROR(Json::parse(R"({"a": "\d"})"), "write a backslash twice");
  EXPECT_ERROR(Json::parse(std::string_view("{\0}\0", 4)), "UTF-16");
  EXPECT_ERROR(Json::parse(" "), "empty");
}

TEST(Json, DepthIsLimited) {
  EXPECT_TRUE(Json::parse(std::string(kMaxJsonDepth, '[') + std::string(kMaxJsonDepth, ']')).is_list());
  EXPECT_ERROR(Json::parse(std::string(1'000'000, '[')), "limit of 64 levels");
}

TEST(Json, AnyBytesAreWrittenAsValidJson) {
  EXPECT_EQ(Json::parse(Json(std::string("\"\x1b\0\xff", 4)).dump()).text(),
            std::string("\"\x1b\0\xEF\xBF\xBD", 6));
}

}  // namespace
}  // namespace rollway
