#include "tests/shared/processing/rig.h"

namespace rollway::processing {
namespace {

TEST(Nanoseconds, PassThroughParseTime) {
  EXPECT_EQ(Rig(R"({"type": "parse_time", "keep_original": false})")("2024-05-06 09:08:09.123456789+02:00"),
            R"({"@timestamp":"2024-05-06T07:08:09.123456789Z"})");
  const Rig from_json(R"({"type": "parse_json", "keep_original": false},
      {"type": "parse_time", "field": "t", "format": "unix", "target": "t", "output_format": "unix_ns"})");
  EXPECT_EQ(from_json(R"({"t":1.714979289123456789e9})"), R"({"t":1714979289123456789})");
}

TEST(Nanoseconds, PassThroughTheDatesOfARegexExtractor) {
  const auto extracted = [](const std::string& more) {
    return Rig(R"j({"type": "regex_extractor", "regex": "(.+)", "fields": "t", "dates": {"t": "iso8601"},
                    "keep_original": false)j" +
               more + "}")("2024-05-06T07:08:09.123456789Z");
  };
  EXPECT_EQ(extracted(R"(, "output_format": "unix_ns")"), R"({"t":1714979289123456789})");
  EXPECT_EQ(extracted(""), R"({"t":1714979289123})");
}

}  // namespace
}  // namespace rollway::processing
