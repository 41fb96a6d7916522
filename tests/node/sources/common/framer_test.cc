#include "node/sources/common/framer.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace rollway::sources {
namespace {

using namespace std::string_literals;
using Texts = std::vector<std::string>;

constexpr size_t kLimit = 12;

// A message that was cut ends in "...".
Texts frame(Framer::Style style, const std::string& stream, size_t step) {
  Framer framer(style);
  Texts messages;
  std::string held;
  for (size_t at = 0; at < stream.size() + step; at += step) {
    const bool is_at_end = at >= stream.size();
    if (!is_at_end) held += stream.substr(at, step);
    std::string_view input = held;
    while (const auto message = framer.next(input, kLimit, is_at_end)) {
      messages.push_back(std::string(message->text) + (message->is_truncated ? "..." : ""));
    }
    held = std::string(input);
    EXPECT_LE(held.size(), kLimit + 10);
  }
  return messages;
}

void expect_messages(Framer::Style style, const std::string& stream, const Texts& expected) {
  for (size_t step = 1; step <= stream.size(); ++step)
    EXPECT_EQ(frame(style, stream, step), expected) << step;
}

TEST(Framer, ReadsLinesAsPeopleSaveThem) {
  expect_messages(Framer::Style::kLines, "\xEF\xBB\xBFone\r\n\n5 <1>ab\na\0b\nlast"s,
                  {"one", "", "5 <1>ab", "a\0b"s, "last"});
}

TEST(Framer, CutsALongLineBetweenCharactersAndSkipsItsRest) {
  expect_messages(Framer::Style::kLines, "exactly 12 b\r\n01234567890é and much, much more\nnext\n",
                  {"exactly 12 b", "01234567890...", "next"});
}

TEST(Framer, TellsTheSyslogFramingsApartForEachMessage) {
  expect_messages(Framer::Style::kSyslog, "6 <1>a\nb<2>c\n<3>d\0"s + "404 is text\n4 <4>e9 <5>torn",
                  {"<1>a\nb", "<2>c", "<3>d", "404 is text", "<4>e", "<5>torn"});
}

TEST(Framer, CutsALongCountedMessageAndSkipsItsRest) {
  expect_messages(Framer::Style::kSyslog, "33 <1>" + std::string(30, 'x') + "4 <2>y",
                  {"<1>xxxxxxxxx...", "<2>y"});
}

}  // namespace
}  // namespace rollway::sources
