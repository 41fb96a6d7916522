#include "shared/wire/batch_encoding.h"

#include <gtest/gtest.h>

#include <random>

#include "shared/base/hash.h"
#include "shared/base/units.h"
#include "shared/json/json.h"
#include "shared/wire/bytes.h"

namespace rollway::wire {
namespace {

Value fields_of(std::string_view json, Batch& batch) {
  return Value::of_json(Json::parse(json), batch.arena);
}

std::string encoded(const Batch& batch, Compression compression = Compression::kNone) {
  std::string bytes;
  encode_batch(batch, compression, bytes);
  return bytes;
}

// Makes the checksum right again, as a hostile sender would.
std::string resealed(std::string bytes) {
  const std::string_view view = bytes;
  store_fixed(checksum(view.substr(kBatchHeaderSize), checksum(view.substr(0, 24))), bytes.data() + 24);
  return bytes;
}

std::string refusal(std::string_view bytes, size_t limit = kMiB) {
  try {
    decode_batch(bytes, limit);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::shared_ptr<Batch> varied_batch() {
  auto batch = std::make_shared<Batch>();
  batch->received = 1715000000123;
  batch->origin = 0xFEDCBA9876543210;
  const Value typed =
      fields_of(R"({"n":-1.50e+3,"t":true,"f":false,"z":null,"l":[1,[{}],"x"],"":""})", *batch);
  batch->events = {
      {std::string_view("a\0\xFF\n", 4), typed, 100},
      {"", typed, 105},
      {{}, fields_of(R"({"host":{"name":"a","ip":"1"},"n":1})", *batch), 3},
      {"next", fields_of(R"({"host":{"name":"a","ip":"2"},"n":"1"})", *batch), UINT64_MAX},
      {"last", Value::of_object(), 0},
  };
  return batch;
}

std::shared_ptr<Batch> run_of(size_t count, std::string_view json) {
  auto batch = std::make_shared<Batch>();
  batch->events.assign(count, {"0123456789", fields_of(json, *batch)});
  return batch;
}

TEST(BatchEncoding, KeepsBodiesTypesOffsetsAndTimes) {
  const auto batch = varied_batch();
  for (const Compression compression : {Compression::kNone, Compression::kLz4}) {
    const auto copy = decode_batch(encoded(*batch, compression), weigh_batch(*batch));
    EXPECT_EQ(copy->received, batch->received);
    EXPECT_EQ(copy->origin, batch->origin);
    ASSERT_EQ(copy->events.size(), batch->events.size());
    for (size_t i = 0; i < copy->events.size(); ++i) {
      EXPECT_EQ(copy->events[i].body, batch->events[i].body);
      EXPECT_EQ(copy->events[i].has_body(), batch->events[i].has_body());
      EXPECT_EQ(copy->events[i].offset, batch->events[i].offset);
      EXPECT_EQ(copy->events[i].fields.to_json().dump(), batch->events[i].fields.to_json().dump());
    }
  }
}

TEST(BatchEncoding, StoresSharedFieldsOnceAndSharesThemAgain) {
  const std::string bytes = encoded(*run_of(1000, R"({"host":{"name":"web-1"},"topic":"shop"})"));
  EXPECT_LT(bytes.size(), 1000 * 11 + 100);
  const auto copy = decode_batch(bytes, kMiB);
  EXPECT_TRUE(copy->events.front().fields.same_as(copy->events.back().fields));
}

TEST(BatchEncoding, HeaderTellsSizesBeforeTheRestArrives) {
  const std::string bytes = encoded(*run_of(1000, R"({"a":1})"), Compression::kLz4);
  const BatchHeader header = read_batch_header(bytes.substr(0, kBatchHeaderSize), kMiB);
  EXPECT_LT(bytes.size(), 200U);
  EXPECT_EQ(header.encoded_size, bytes.size());
  EXPECT_EQ(header.events, 1000U);
  EXPECT_LE(decode_batch(bytes, kMiB)->footprint(), header.memory + sizeof(Batch));
  EXPECT_THROW(read_batch_header(bytes, 10 * kKiB), Error);
}

TEST(BatchEncoding, NoticesEveryFlippedBitAndEveryCut) {
  const std::string bytes = encoded(*varied_batch());
  for (size_t bit = 0; bit < bytes.size() * 8; ++bit) {
    std::string damaged = bytes;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << (bit % 8)));
    EXPECT_NE(refusal(damaged), "") << bit;
    EXPECT_NE(refusal(bytes.substr(0, bit / 8)), "") << bit;
  }
}

TEST(BatchEncoding, RefusesANewerFormatByName) {
  std::string bytes = encoded(*varied_batch());
  bytes[4] = 2;
  EXPECT_EQ(refusal(resealed(bytes)), "a batch has format 2, and this release reads format 1; upgrade it");
}

TEST(BatchEncoding, CountsSharedFieldsForEveryEventAgainstTheLimit) {
  const auto batch = run_of(2000, R"({"a":")" + std::string(1000, 'x') + "\"}");
  EXPECT_EQ(refusal(encoded(*batch)), "a batch expands past the limit of 1MiB");
}

TEST(BatchEncoding, SplitsIntoPartsThatTheLimitAdmits) {
  const auto batch = run_of(500, R"({"a":[1,2,3]})");
  size_t events = 0;
  for (const BatchPtr& part : split_batch(batch, 4 * kKiB)) {
    events += decode_batch(encoded(*part), 4 * kKiB)->events.size();
  }
  EXPECT_EQ(events, 500U);
  EXPECT_EQ(split_batch(batch, kMiB).at(0), batch);
  EXPECT_EQ(split_batch(batch, 1).size(), 500U);
}

TEST(BatchEncoding, RefusesANumberThatWouldForgeJson) {
  for (const char* digits : {"", "1,\"admin\":true", "01", "1.", "-", "1e", "NaN"}) {
    Batch batch;
    batch.events = {{"", Value::of_object().with("n", Value::of_number(digits), batch.arena)}};
    EXPECT_EQ(refusal(encoded(batch)), "a batch is malformed: a number is not one") << digits;
  }
}

TEST(BatchEncoding, RefusesEndlessNesting) {
  std::string payload("\0\0\x01\x0E\x01", 5);
  payload += std::string(100000, '\x0D') + "\x01";
  std::string bytes("\xF7RWB\x01\0\0\0", 8);
  for (const size_t field : {payload.size(), payload.size(), size_t{1}, size_t{100001}}) {
    append_fixed<uint32_t>(field, bytes);
  }
  EXPECT_EQ(refusal(resealed(bytes + std::string(8, '\0') + payload), 64 * kMiB),
            "a batch is malformed: its fields are nested too deeply");
}

TEST(BatchEncoding, WritesWhatIsNestedTooDeeplyAsText) {
  Batch batch;
  Value fields = Value::of_text("core");
  for (int depth = 0; depth < 257; ++depth) fields = Value::of_object().with("k", fields, batch.arena);
  batch.events = {{"", fields}};
  const auto copy = decode_batch(encoded(batch), kMiB);
  Value inner = copy->events[0].fields;
  while (inner.is_object()) inner = *inner.find("k");
  EXPECT_EQ(inner.text(), R"({"k":"core"})");
}

TEST(BatchEncoding, MutatedBytesWithARightChecksumAreRefusedOrStayWithinTheLimit) {
  std::mt19937 random(7);
  const std::vector<std::string> samples = {encoded(*varied_batch()),
                                            encoded(*run_of(50, R"({"a":[1]})"), Compression::kLz4)};
  for (int round = 0; round < 4000; ++round) {
    std::string bytes = samples[round % 2];
    for (int i = 0; i <= round % 3; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    bytes = resealed(bytes);
    if (refusal(bytes, 64 * kKiB).empty()) {
      EXPECT_LE(weigh_batch(*decode_batch(bytes, 64 * kKiB)), 64U * kKiB);
    }
  }
}

}  // namespace
}  // namespace rollway::wire
