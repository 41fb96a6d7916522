#include "node/sinks/hdfs/sequence_file.h"

#include <gtest/gtest.h>

namespace rollway::sinks::hdfs {
namespace {

using namespace std::string_literals;

std::string vint(uint32_t number) {
  std::string out;
  append_vint(number, out);
  return out;
}

TEST(SequenceFile, NumbersHaveHadoopsVariableLength) {
  EXPECT_EQ(vint(0), "\0"s);
  EXPECT_EQ(vint(127), "\x7F");
  EXPECT_EQ(vint(128), "\x8F\x80");
  EXPECT_EQ(vint(256), "\x8E\x01\0"s);
  EXPECT_EQ(vint(0x7FFFFFFF), "\x8C\x7F\xFF\xFF\xFF");
}

TEST(SequenceFile, TheKeyIsFlumesHeaderOrElseTheEventsTime) {
  Batch batch;
  batch.received = 3;
  for (const char* fields :
       {R"({"timestamp": "4294967297", "@timestamp": 9})", R"({"timestamp": "noon", "@timestamp": 2})", "{}"})
    batch.events.push_back({"ab", Value::of_json(Json::parse(fields), batch.arena)});
  const auto encoder = make_sequence_file_encoder(codec::Codec::Form::kRaw, compression::Format::kNone);
  std::string out;
  encoder->add(batch, out);
  encoder->finish(out);

  const std::string header =
      "SEQ\x06\x21org.apache.hadoop.io.LongWritable\x22org.apache.hadoop.io.BytesWritable\0\0\0\0\0\0"s;
  ASSERT_EQ(out.substr(0, header.size()), header);
  const auto record = [](const std::string& key) { return "\0\0\0\x0E\0\0\0\x08"s + key + "\0\0\0\2ab"s; };
  EXPECT_EQ(out.substr(header.size() + 16),
            record("\0\0\0\1\0\0\0\1"s) + record("\0\0\0\0\0\0\0\2"s) + record("\0\0\0\0\0\0\0\3"s));
}

}  // namespace
}  // namespace rollway::sinks::hdfs
