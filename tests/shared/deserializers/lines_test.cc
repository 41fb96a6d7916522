#include <malloc.h>

#include "shared/base/error.h"
#include "tests/shared/deserializers/feed.h"

namespace rollway::deserializers {
namespace {

using namespace std::string_literals;

constexpr const char* kContainer = R"("deserializer": {"type": "container"}, )";

TEST(Lines, MarkAndCarriageReturnsAreStrippedButCounted) {
  Feed feed(R"("offset_field": "at")");
  feed.append(
          "\xEF\xBB\xBF"
          "a\r\n\r\nb\r")
      .restart()
      .append(
          "\n\xEF\xBB\xBF"
          "c\r\r\n");
  EXPECT_EQ(feed.records, (Records{"a", "", "b",
                                   "\xEF\xBB\xBF"
                                   "c\r"}));
  EXPECT_EQ(feed.fields, (Records{R"({"at":0})", R"({"at":6})", R"({"at":8})", R"({"at":11})"}));
  EXPECT_EQ(records_of("", "\xEF\xBB\xBF"), Records{});
}

TEST(Lines, LongLineIsCutBetweenCharactersAndTheNextIsRead) {
  Feed feed(R"("max_record": "8B", "flags_field": "flags")");
  feed.append("one\n1234567é" + std::string(71, 'x') + "\n12345678\r\n");
  EXPECT_EQ(feed.records, (Records{"one", "1234567", "12345678"}));
  EXPECT_EQ(feed.fields, (Records{"{}", R"({"flags":["truncated"]})", "{}"}));
  EXPECT_EQ(feed.count("truncated_bytes"), 73);
}

TEST(Lines, SlowLineWaitsFromItsLastGrowth) {
  Feed feed("");
  for (int piece = 0; piece < 3; ++piece) feed.append(std::string(17'000, 'x')).wait(900ms, 1s);
  EXPECT_EQ(feed.records, Records{});
  EXPECT_EQ(feed.wait(1h, 0s).records, Records{});
  EXPECT_EQ(feed.wait(0s, 1s).records, Records{std::string(51'000, 'x')});
  EXPECT_EQ(feed.count("unterminated_records"), 1);
}

TEST(Lines, ZerosBeforeALineAreSkippedAndThoseInsideKept) {
  Feed feed("");
  EXPECT_EQ(feed.append("\0\0\0a\0b\nc\n\0\0d\n"s).records, (Records{"a\0b"s, "c", "d"}));
  EXPECT_EQ(feed.count("skipped_zeros"), 5);
}

TEST(Lines, LimitsHoldWhileBytesAccumulate) {
  std::string fragments;
  for (int count = 0; count < 50; ++count) fragments += "t stdout P " + std::string(4000, 'x') + "\n";
  for (const std::string& piece : {std::string(200'000, 'x'), fragments}) {
    ReaderFactory factory =
        factory_with(kContainer + R"("max_record": "64KiB", "multiline": {"preset": "go"})"s);
    const auto reader = factory.open({});
    const auto in_use = [] { return ::mallinfo2().uordblks + ::mallinfo2().hblkhd; };
    const size_t before = in_use();
    for (int round = 0; round < 1000; ++round) {
      Batch batch;
      reader->read(batch.arena.copy(piece), batch, {});
    }
    EXPECT_LT(in_use(), before + kMiB);
    Batch batch;
    reader->finish(batch);
    EXPECT_EQ(batch.events.at(0).body, std::string(64 * kKiB, 'x'));
  }
}

TEST(Encodings, Utf16KeepsItsByteOrderAndFindsNewlinesOnCodeUnits) {
  // U+4E0A has a byte 0A, and U+0A41 U+4E00 have the bytes of a newline between them.
  const std::string little =
      "\xFF\xFE"
      "a\0\n\0\x0A\x4E\x41\x0A\x00\x4E\r\0\n\0"s;
  std::string big = little;
  for (size_t at = 0; at < big.size(); at += 2) std::swap(big[at], big[at + 1]);
  for (const std::string& file : {little, big}) {
    Feed feed(R"("encoding": "utf-16")");
    feed.append(file.substr(0, 7)).restart().append(file.substr(7));
    EXPECT_EQ(feed.records, (Records{"a", "\u4E0A\u0A41\u4E00"}));
    EXPECT_EQ(feed.reader->checkpoint().offset, file.size());
  }
  EXPECT_EQ(records_of(R"("encoding": "UTF-16LE")", little).front(), "a");
}

TEST(Encodings, GbkIsConvertedBeforeAnyRegexSeesIt) {
  Feed feed(R"("encoding": "GBK", "multiline": {"start": "^中"})");
  feed.append("\xD6\xD0\xCE").restart().append("\xC4\n\x81\x5C\n\xD6\xD0\n");
  EXPECT_EQ(feed.finish(), (Records{"中文\n乗", "中"}));
}

TEST(Encodings, InvalidBytesAreReplacedAndCountedOnlyIfAnEncodingIsDeclared) {
  const std::string file = "caf\xE9 closed\n\xE4\xB8\nnext\n";
  Feed feed(R"("encoding": "UTF-8")");
  EXPECT_EQ(feed.append(file).records, (Records{"caf\uFFFD closed", "\uFFFD\uFFFD", "next"}));
  EXPECT_EQ(feed.count("replaced_sequences"), 3);
  EXPECT_EQ(records_of("", file).front(), "caf\xE9 closed");
  EXPECT_EQ(records_of(R"("encoding": "latin1")", file).front(), "café closed");
}

TEST(Encodings, ShiftJisMeansCp932) {
  for (const std::string name : {"Shift_JIS", "shift-jis", "SJIS", "MS932", "windows-31j"})
    EXPECT_EQ(records_of(R"("encoding": ")" + name + "\"", "\\~\x95\x5C\x87\x40\n"), Records{"\\~表①"})
        << name;
}

TEST(Encodings, AWideMarkWithoutItsEncodingGivesNoRecordAndKeepsThePlace) {
  for (const auto& [file, name] :
       {std::pair("\xFF\xFEh\0\n\0"s, "UTF-16"), std::pair("\xFE\xFF\0h\0\n"s, "UTF-16"),
        std::pair("\0\0\xFE\xFF\0\0\0h\0\0\0\n"s, "UTF-32")}) {
    for (const size_t piece : {1, 3, 100}) {
      for (const char* options : {"", R"("encoding": "UTF-8")"}) {
        Feed feed(options);
        EXPECT_EQ(feed.append(file, piece).finish(), Records{});
        EXPECT_EQ(feed.damage(),
                  fmt::format(R"(it begins with the byte order mark of {0}; set "encoding": "{0}")", name));
        EXPECT_EQ(feed.reader->checkpoint(), Checkpoint());
      }
    }
    EXPECT_EQ(records_of(fmt::format(R"("encoding": "{}")", name), file), Records{"h"});
  }
}

TEST(Encodings, NewlineIsTheEncodingsOwn) {
  EXPECT_EQ(records_of(R"("encoding": "IBM037")", "\xC1\x25\xC2\x25"), (Records{"A", "B"}));
}

TEST(Options, MistakesAreRefusedBeforeAnythingRuns) {
  for (const char* options :
       {R"("encoding": "klingon")", R"("encoding": "UTF-8//IGNORE")", R"("multiline": {})",
        R"("multiline": {"preset": "go", "start": "x"})", R"("multiline": {"start": "x", "negate": true})",
        R"("deserializer": {"type": "avro"}, "encoding": "GBK")"}) {
    EXPECT_THROW(source_with(options), Error) << options;
  }
}

TEST(Lines, FileWhoseLinesEndInCrAloneIsCounted) {
  for (const auto& [text, count] : {std::pair("one\rtwo\r", 1), std::pair("10%\r20%\nnext\r", 0)}) {
    Feed feed("");
    feed.append(text).wait(2min);
    EXPECT_EQ(feed.count("cr_only_files"), count);
  }
}

TEST(Containers, InterleavedFragmentsAreJoinedForEachStream) {
  Feed feed(R"("deserializer": {"type": "container", "stream_field": "s", "time_field": "t"})");
  feed.append("T1 stdout P ab\nT2 stderr F x\n");
  EXPECT_EQ(feed.reader->checkpoint().offset, 0U);
  feed.restart().append("T3 stdout F cd\nT4 stdout F\n");
  EXPECT_EQ(feed.records, (Records{"x", "abcd", ""}));
  EXPECT_EQ(feed.fields.at(1), R"({"s":"stdout","t":"T1"})");
}

TEST(Containers, DockersLinesAreUnwrappedAndOthersPassCounted) {
  Feed feed(kContainer);
  feed.append(R"({"log":"caf\u00e9 \"","stream":"stderr","time":"T","attrs":{"log":"no","n":1e-99}})"
              "\n"
              R"({"stream":"stderr","log":"end\r\n"})"
              "\n{\"log\":\nplain text\n");
  EXPECT_EQ(feed.records, (Records{"café \"end", "{\"log\":", "plain text"}));
  EXPECT_EQ(feed.count("malformed_lines"), 2);
}

TEST(Containers, BusyStreamDoesNotKeepTheOthersTraceWaiting) {
  Feed feed(kContainer + R"("multiline": {"start": "^E", "timeout": "1s"})"s);
  feed.append("t stderr F E 1\nt stdout F E 2\nt stderr F  at\n")
      .wait(600ms)
      .append("t stdout F  on\n")
      .wait(600ms);
  EXPECT_EQ(feed.records, Records{"E 1\n at"});
}

}  // namespace
}  // namespace rollway::deserializers
