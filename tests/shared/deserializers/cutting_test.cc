#include <random>

#include "shared/base/error.h"
#include "tests/shared/deserializers/feed.h"

namespace rollway::deserializers {
namespace {

using namespace std::string_literals;
using Random = std::mt19937;

const std::string& pick(const Records& choices, Random& random) { return choices[random() % choices.size()]; }

std::string some_text(Random& random) {
  static const Records kParts{"2024 entry",
                              "\tat a.B.c(B.java:1)",
                              "java.lang.Error: x",
                              "Caused by: y",
                              "",
                              " ",
                              "words",
                              "é中\xF0\x9F\x98\x80",
                              "\xFF",
                              "\0"s,
                              std::string(70, 'x'),
                              "Traceback (most recent call last):",
                              "KeyError: 1",
                              "panic: z",
                              "goroutine 1 [running]:",
                              "main.f()",
                              "2024-05-06 07:08:09 x",
                              "WARN x",
                              "{}",
                              "Error: x",
                              "thread 'a' panicked at a:1:2:",
                              "# User@Host: a",
                              "# Time: 1",
                              "a,\"b",
                              "c\",d"};
  return pick(kParts, random) + (random() % 4 == 0 ? pick(kParts, random) : "");
}

std::string some_lines(Random& random) {
  std::string file = pick({"", "\xEF\xBB\xBF"}, random);
  for (int count = 0; count < 60; ++count) file += some_text(random) + pick({"\n", "\n", "\r\n"}, random);
  return file + some_text(random);
}

std::string some_utf16(Random& random) {
  const bool is_big = random() % 2 == 0;
  std::string file = is_big ? "\xFE\xFF" : "\xFF\xFE";
  for (int count = 0; count < 300; ++count) {
    const std::string unit = pick(
        {"a\0"s, "2\0"s, "\n\0"s, "\r\0"s, "\x0A\x4E", "\0\x0A"s, "\0\0"s, "\x3D\xD8", "\x01\xDE"}, random);
    file += is_big ? std::string{unit[1], unit[0]} : unit;
  }
  return file + pick({"", "x"}, random);
}

std::string some_container_lines(Random& random) {
  std::string file;
  for (int count = 0; count < 80; ++count) {
    const std::string stream = pick({"stdout", "stderr"}, random);
    const bool is_partial = random() % 3 == 0;
    if (const unsigned form = random() % 20; form == 0) {
      file += "garbage\n";
    } else if (form < 5) {
      file +=
          Json::object({{"log", some_text(random) + (is_partial ? "" : "\n")}, {"stream", stream}}).dump() +
          "\n";
    } else {
      file += fmt::format("T{} {} {} {}\n", count, stream, is_partial ? "P" : "F", some_text(random));
    }
  }
  return file;
}

std::string some_avro(Random& random) {
  std::string file = avro_header(R"("bytes")");
  for (int blocks = 0; blocks < 12; ++blocks) {
    const int count = static_cast<int>(random() % 5);
    std::string records;
    for (int record = 0; record < count; ++record) records += avro_text(some_text(random));
    file += avro_block(count, records);
  }
  return file;
}

void expect_same_records_however_cut(std::string (*make_file)(Random&), const std::string& options) {
  for (unsigned seed = 1; seed <= 60; ++seed) {
    Random random(seed);
    const std::string file = make_file(random);
    Feed whole(options);
    ASSERT_GT(whole.append(file).finish().size(), 3U);

    Feed cut(options);
    const size_t longest = seed % 3 == 0 ? 3 : 200;
    for (size_t at = 0; at < file.size();) {
      const size_t size = 1 + random() % longest;
      cut.append(std::string_view(file).substr(at, size), 1 + random() % 100);
      at += size;
      if (random() % 4 == 0) cut.restart();
    }
    ASSERT_EQ(cut.finish(), whole.records) << "seed " << seed << ", " << options;
    ASSERT_EQ(cut.fields, whole.fields) << "seed " << seed << ", " << options;
  }
}

constexpr const char* kLimited = R"("max_record": "60B", "flags_field": "f", )";

TEST(Cutting, LinesDoNotDependOnCutsOrRestarts) {
  expect_same_records_however_cut(some_lines, kLimited);
  expect_same_records_however_cut(some_lines, kLimited + R"("offset_field": "at", "encoding": "GBK")"s);
  expect_same_records_however_cut(some_utf16,
                                  R"("max_record": "9B", "encoding": "UTF-16", "offset_field": "at")");
}

TEST(Cutting, JoinedRecordsDoNotDependOnCutsOrRestarts) {
  for (const char* rule : {R"("preset": "java")", R"("preset": "python")", R"("preset": "go")",
                           R"("preset": "auto")", R"("preset": "mysql_slow")", R"("preset": "csv")",
                           R"("start": "^2")", R"("pattern": "^\\s", "match": "before")"}) {
    expect_same_records_however_cut(some_lines,
                                    kLimited + fmt::format(R"("multiline": {{"max_lines": 4, {}}})", rule));
  }
}

TEST(Cutting, UnsureLinesDoNotDependOnCutsOrRestarts) {
  const std::string options = R"("offset_field": "at", "multiline": {"preset": "auto"}, )";
  expect_same_records_however_cut(some_lines, options);
  expect_same_records_however_cut(some_container_lines, options + R"("deserializer": {"type": "container"})");
}

TEST(Cutting, ContainerStreamsDoNotDependOnCutsOrRestarts) {
  const std::string options =
      kLimited + R"("deserializer": {"type": "container", "time_field": "t", "stream_field": "s"}, )"s;
  expect_same_records_however_cut(some_container_lines, options);
  expect_same_records_however_cut(some_container_lines, options + R"("multiline": {"preset": "java"})");
}

TEST(Cutting, AvroRecordsDoNotDependOnCutsOrRestarts) {
  expect_same_records_however_cut(some_avro, R"("deserializer": {"type": "avro"}, "offset_field": "number")");
}

}  // namespace
}  // namespace rollway::deserializers
