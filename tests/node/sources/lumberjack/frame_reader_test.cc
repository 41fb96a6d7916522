#include "node/sources/lumberjack/frame_reader.h"

#include <gtest/gtest.h>

#include <random>

#include "shared/base/error.h"
#include "shared/compression/zlib_stream.h"
#include "shared/wire/bytes.h"

namespace rollway::sources::lumberjack {
namespace {

constexpr size_t kLimit = 100 * kKiB;

std::string head(std::string start, size_t number) {
  wire::append_big_endian(number, start);
  return start;
}

std::string event(size_t sequence, const std::string& text) {
  return head(head("2J", sequence), text.size()) + text;
}

std::string compressed(const std::string& frames) {
  const std::string stream = compression::Deflater(3).finish(frames);
  return head("2C", stream.size()) + stream;
}

// Each frame as its type, number and size.
std::string read_all(const std::string& stream, size_t step) {
  FrameReader reader;
  std::string held;
  std::string seen;
  for (size_t at = 0; at < stream.size(); at += step) {
    held += stream.substr(at, step);
    std::string_view input = held;
    while (const std::optional<Frame> frame = reader.next(input, kLimit)) {
      EXPECT_LT(reader.footprint(), 5 * kLimit);
      if (frame->type == FrameType::kNone) continue;
      seen += fmt::format("{}{}:{} ", static_cast<char>(frame->type), frame->number, frame->payload.size());
    }
    held = std::string(input);
  }
  return seen;
}

std::string mixed_stream() {
  return head("2W", 4) + event(1, "{}") +
         compressed(event(2, std::string(90'000, 'x')) + compressed(event(3, "[]"))) +
         head(head("1D", 4), 1) + head("", 1) + "k" + head("", 0);
}

TEST(FrameReader, GivesTheSameFramesHoweverTheBytesArrive) {
  for (size_t step = 1; step < 40; ++step) {
    EXPECT_EQ(read_all(mixed_stream(), step), "W4:0 J1:2 J2:90000 J3:2 D4:9 ") << step;
  }
}

TEST(FrameReader, HoldsOneEventOfALargeWindowAtATime) {
  std::string frames;
  for (int i = 0; i < 100; ++i) frames += event(1, std::string(50'000, 'x'));
  EXPECT_EQ(read_all(compressed(frames), kLimit).size(), 100 * std::string("J1:50000 ").size());
}

TEST(FrameReader, DamageEndsInAnErrorOrInFramesAndNothingWorse) {
  std::minstd_rand random(5);
  int errors = 0;
  for (int i = 0; i < 300; ++i) {
    std::string stream = mixed_stream();
    stream[random() % stream.size()] = static_cast<char>(random());
    try {
      read_all(stream, 1 + random() % 64);
    } catch (const Error&) {
      ++errors;
    }
  }
  EXPECT_GT(errors, 150);
}

}  // namespace
}  // namespace rollway::sources::lumberjack
