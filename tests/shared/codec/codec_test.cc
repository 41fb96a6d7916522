#include "shared/codec/codec.h"

#include <gtest/gtest.h>

#include <random>

#include "shared/codec/json_reader.h"
#include "shared/json/json.h"

namespace rollway::codec {
namespace {

using Records = std::vector<std::string_view>;

Value fields(std::string_view json, Batch& batch) { return Value::of_json(Json::parse(json), batch.arena); }

std::string read_and_write(std::string_view text) {
  Arena arena;
  JsonReader reader;
  const std::optional<Value> value = reader.read(text, arena);
  return std::string(value ? value_as_json(*value, arena) : reader.error());
}

TEST(Codec, RawWritesTheBodyAlone) {
  Batch batch;
  batch.events = {{"a\xFF", fields(R"({"x": 1})", batch)}, {}};
  EXPECT_EQ(Codec(Codec::Form::kRaw).encode(batch, batch.arena), (Records{"a\xFF", ""}));
}

TEST(Codec, HeaderAndTextWritesFlumesForm) {
  Batch batch;
  batch.events = {{"a b", fields(R"({"@metadata": 1, "k": "x, y", "o": {"n": [1]}})", batch)}, {}};
  EXPECT_EQ(Codec(Codec::Form::kHeaderAndText).encode(batch, batch.arena),
            (Records{R"({k=x, y, o={"n":[1]}} a b)", "{} "}));
}

TEST(Codec, JsonWritesTheBodyOverAMessageFieldAndHidesMetadata) {
  Batch batch;
  const Value shared = fields(R"({"message": 1, "@metadata": {"a": 1}, "x": {"@metadata": []}})", batch);
  batch.events = {{"a", shared}, {"", shared}, {{}, shared}, {{}, shared}, {"b"}, {}};
  const std::string_view bodiless = R"({"message":1,"x":{"@metadata":[]}})";
  EXPECT_EQ(Codec(Codec::Form::kJson).encode(batch, batch.arena),
            (Records{R"({"x":{"@metadata":[]},"message":"a"})", R"({"x":{"@metadata":[]},"message":""})",
                     bodiless, bodiless, R"({"message":"b"})", "{}"}));
}

TEST(Codec, JsonCountsTheBytesThatItReplaces) {
  Batch batch;
  const Value shared = Value::of_object().with("k", Value::of_text("\xFF"), batch.arena);
  batch.events = {{"caf\xE9 closed", shared}, {"\xED\xA0\x80", shared}};
  size_t replaced = 0;
  EXPECT_EQ(Codec(Codec::Form::kJson).encode(batch, batch.arena, &replaced)[0],
            R"({"k":"�","message":"caf� closed"})");
  EXPECT_EQ(replaced, 6);
}

TEST(Codec, JsonEscapesAByteAtAnyPlaceInATextOfAnyLength) {
  const std::vector<std::pair<char, std::string>> escapes = {
      {'"', "\\\""}, {'\\', "\\\\"}, {'\x1F', "\\u001f"}, {'\x80', "�"}, {'\x7F', "\x7F"}};
  const std::string letters = "abcdefghijklmnopqrstuvwxyz !#[]0123456789ABCDEFGHIJ";
  for (size_t size = 1; size <= letters.size(); ++size) {
    for (size_t place = 0; place < size; ++place) {
      for (const auto& [byte, escape] : escapes) {
        std::string text = letters.substr(0, size);
        const std::string expected = R"({"message":")" + std::string(text).replace(place, 1, escape) + "\"}";
        text[place] = byte;
        ASSERT_EQ(event_as_json({text}), expected);
      }
    }
  }
}

// Json::parse is RapidJSON, checking the encoding; the writer shares no code with it.
TEST(Codec, JsonIsValidForAnyBytes) {
  const std::vector<std::pair<std::string, std::string>> pieces = {
      {"\"", "\""},
      {"\\", "\\"},
      {std::string(1, '\0'), std::string(1, '\0')},
      {"\x1B[31m", "\x1B[31m"},
      {"\n\t\x7F", "\n\t\x7F"},
      {"\\ud800", "\\ud800"},
      {"é日😀", "é日😀"},
      {"a", "a"},
      {"a plain run of more than thirty-two bytes", "a plain run of more than thirty-two bytes"},
      {"\xFF", "�"},
      {"\xED\xA0\x80", "���"},
      {"\xC0\xAF", "��"},
      {"\xF4\x90\x80\x80", "����"},
      {"\xE6\x97", "��"}};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    std::string expected;
    for (size_t left = random() % 12; left > 0; --left) {
      const auto& [bytes, meaning] = pieces[random() % pieces.size()];
      text += bytes;
      expected += meaning;
    }
    std::string noise(random() % 70, ' ');
    for (char& c : noise) c = static_cast<char>(random());
    Arena arena;
    const std::string key = "_" + noise;
    const Json parsed =
        Json::parse(event_as_json({text, Value::of_object().with(key, Value::of_text(noise), arena)}));
    ASSERT_EQ(parsed["message"].text(), expected);
    ASSERT_EQ(parsed.members()[0].key, "_" + parsed.members()[0].value.text());
  }
}

TEST(JsonReader, KeepsNumbersNullsListsAndDottedKeys) {
  const std::string text =
      R"({"id":18446744073709551615,"big":-123456789012345678901234567890,"d":0.10,"e":1.0E+30,"z":-0,)"
      R"("tiny":0.0000000000000000000000000000000000001e-2147483630,"n":null,"a.b":[1,[],{},[true,false]],"":""})";
  EXPECT_EQ(read_and_write(text), text);
  EXPECT_EQ(read_and_write("\xEF\xBB\xBF 7 \r\n"), "7");
  EXPECT_EQ(read_and_write(R"(["\u00e9\ud83d\ude00\u0000\/"])"), R"(["é😀\u0000/"])");
}

TEST(JsonReader, TakesTheLastOfEqualKeys) {
  EXPECT_EQ(read_and_write(R"({"a":1,"b":2,"a":3})"), R"({"a":3,"b":2})");
  std::string many = "{";
  for (int i = 0; i < 30'000; ++i) many += "\"" + std::to_string(i % 3) + "\":" + std::to_string(i) + ",";
  many.back() = '}';
  EXPECT_EQ(read_and_write(many), R"({"0":29997,"1":29998,"2":29999})");
}

TEST(JsonReader, TakesHalfASurrogatePairAndNumbersThatAreNotFinite) {
  EXPECT_EQ(read_and_write(R"({"\uD83D":["a\ud83d","\ude00b","\ud83d\ud83d\ude00","\\ud83d"]})"),
            R"({"�":["a�","�b","�😀","\\ud83d"]})");
  EXPECT_EQ(read_and_write(R"({"a": NaN, "b": [Infinity, -Infinity], "c": "\" NaN"})"),
            R"({"a":null,"b":[null,null],"c":"\" NaN"})");
  EXPECT_EQ(read_and_write("[NaNs]"), "the text is not JSON");
}

TEST(JsonReader, SaysWhyItRefuses) {
  EXPECT_EQ(read_and_write(std::string(1 << 20, '[')), "the JSON is nested deeper than 64 levels");
  EXPECT_EQ(read_and_write(std::string(64, '[') + std::string(64, ']')).size(), 128);
  EXPECT_EQ(read_and_write("[1e99999999999]"), "a number in the JSON is beyond 1e308");
  EXPECT_EQ(read_and_write(std::string(1 << 20, '9')), "a number in the JSON is beyond 1e308");
  EXPECT_EQ(read_and_write(std::string("{}\0x", 4)), "text follows the end of the JSON");
  for (const char* text : {"", "{", "{'a':1}", "[1,]", "NaN", "// a\n1"}) {
    EXPECT_EQ(read_and_write(text), "the text is not JSON") << text;
  }
}

}  // namespace
}  // namespace rollway::codec
