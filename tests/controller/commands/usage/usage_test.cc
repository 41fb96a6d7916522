#include <gtest/gtest.h>

#include "controller/commands/usage/field_table.h"
#include "controller/commands/usage/levels.h"
#include "controller/commands/usage/pattern_table.h"
#include "controller/commands/usage/report.h"
#include "controller/commands/usage/tap_sample.h"
#include "shared/text/regex.h"

namespace rollway::commands {
namespace {

using Texts = std::vector<std::string>;

std::string text_of(std::string_view line) { return pattern_text(line, tokenize(line)); }

bool matches(std::string_view example, std::string_view record) {
  return text::Regex(pattern_regex(example, tokenize(example))).search(record) == text::Regex::Result::kMatch;
}

Texts patterns_of(const Texts& lines) {
  PatternTable table;
  for (const std::string& line : lines) table.add("", line, {.events = 1, .bytes = 1});
  Texts texts;
  for (const Pattern& pattern : table.finish())
    texts.push_back(pattern_text(pattern.example, pattern.tokens));
  return texts;
}

// A different word for each number, without digits.
std::string word_for(int number) {
  std::string word = std::to_string(number);
  for (char& c : word) c += 'k' - '0';
  return word;
}

TEST(Tokens, ValuesInARowAreOneVariable) {
  EXPECT_EQ(text_of("2024-05-06 07:08:09,123 INFO took 12 ms for id=7f3a"), "<*> INFO took <*> for id=<*>");
  EXPECT_EQ(text_of("Jul  1 09:02:26 laptop cron[7]: ran /bin/true"), "<*> cron[<*>]: ran <*>");
  EXPECT_EQ(text_of("GET /api/v2/health?x=1 200"), "GET /api/v2/health?x=<*>");
  EXPECT_EQ(text_of("main.go:12 dialled db.example.de:5432"), "main.go:<*> dialled <*>");
  EXPECT_EQ(text_of("GET /orders/17 200"), "GET <*>");
  EXPECT_EQ(text_of("bad \xff\xfe text"), "bad <*> text");
}

TEST(Tokens, ARecordIsGroupedByItsFirstLine) {
  EXPECT_EQ(first_line("\nfirst\r\n  second"), "first");
  EXPECT_EQ(first_line(""), "");
}

TEST(Tokens, ARegexMatchesItsPatternAndNoOther) {
  EXPECT_TRUE(matches("12:00 INFO closed (a+b)", "13:01 INFO   closed (a+b)\n  more"));
  EXPECT_FALSE(matches("12:00 INFO closed", "12:00 INFO closed by peer"));
  EXPECT_FALSE(matches("GET /health 200", "GET /healthcare 200"));
  EXPECT_TRUE(matches("1 a 2 b 3 c 4 d", "5 a 6 b 7 c 8 d"));
  EXPECT_FALSE(matches("1 a 2 b 3 c 4 d", "5 a 6 c 7 b 8 d"));
  const std::string long_line = "start " + std::string(5000, 'x') + " end";
  EXPECT_TRUE(matches(first_line(long_line), long_line));
}

TEST(PatternTable, AWordBecomesAVariableOnlyOnceSeveralDiffer) {
  EXPECT_EQ(patterns_of({"the job has started", "the job has stopped"}).size(), 2);
  EXPECT_EQ(patterns_of({"login by ann ok", "login by bob ok", "login by cy ok", "login by di ok"}),
            Texts{"login by <*> ok"});
  EXPECT_EQ(patterns_of({"login as user=ann", "login as user=bob"}), Texts{"login as user=<*>"});
}

TEST(PatternTable, ARepeatedWordIsOneVariant) {
  EXPECT_EQ(patterns_of({"links are 1 up 2 up 3", "links are 1 up 2"}).size(), 2);
}

TEST(PatternTable, LevelsAndRoutesStayApart) {
  EXPECT_EQ(
      patterns_of({"DEBUG disk is slow", "INFO disk is slow", "WARN disk is slow", "ERROR disk is slow"})
          .size(),
      4);
  EXPECT_EQ(patterns_of({"INFO GET /a 200", "INFO GET /b 200", "INFO GET /c 200", "INFO GET /d 200"}).size(),
            4);
}

TEST(PatternTable, AFullTableKeepsTheLargestPatternsAndLosesNoByte) {
  PatternTable table(64);
  for (int i = 0; i < 2000; ++i) {
    table.add("", fmt::format("{0} {0} {0}", word_for(i)), {.events = 1, .bytes = 10});
    table.add("", fmt::format("cache miss for {}", word_for(i)), {.events = 1, .bytes = 20});
  }
  const std::vector<Pattern> patterns = table.finish();
  EXPECT_LE(patterns.size(), 64);
  EXPECT_EQ(pattern_text(patterns[0].example, patterns[0].tokens), "cache miss for <*>");
  EXPECT_EQ(patterns[0].counts.events, 2000);
  double bytes = table.ungrouped().bytes;
  for (const Pattern& pattern : patterns) bytes += pattern.counts.bytes;
  EXPECT_EQ(bytes, 60'000);
}

TEST(Levels, ErrorsAreToldByLevelStatusOrWords) {
  for (const char* line :
       {"12:00 ERROR no disk", "<11>app: no disk", "E0102 12:00:00 no disk", "ts=1 level=error msg=x",
        R"("GET / HTTP/1.1" 503 12)", "login failed", "java.io.IOException: x", "03-17 10 22 E Tag: x"})
    EXPECT_TRUE(error_condition({line})) << line;
  for (const char* line :
       {"12:00 INFO retried after an error", "<14>app: fine", R"("GET / HTTP/1.1" 200 503)", ""})
    EXPECT_FALSE(error_condition({line})) << line;
  Arena arena;
  const Event event{"text", Value::of_json(Json::parse(R"({"log": {"level": 50}})"), arena)};
  EXPECT_EQ(error_condition(event).value_or(Json()).dump(), R"({"field":"log.level","equals":"50"})");
}

TEST(FieldTable, UnderJsonAFieldCostsItsKeyAndValue) {
  Batch batch;
  batch.events.push_back(
      {"hi", Value::of_json(Json::parse(R"({"a":{"b":"x\"y","c":[{"d":1},{"d":22}]}})"), batch.arena)});
  const auto costs = [&batch](const char* codec) {
    FieldTable table;
    table.add(batch.events[0], 1, encode_for_sink({.codec = codec}, batch, false).events[0], 1);
    std::map<std::string, double> bytes;
    for (const FieldUsage& field : table.ranked()) bytes[field.name] = field.bytes;
    return bytes;
  };
  using Costs = std::map<std::string, double>;
  EXPECT_EQ(costs("json"), (Costs{{"@body", 15}, {"a", 40}, {"a.b", 11}, {"a.c", 23}, {"a.c.d", 13}}));
  EXPECT_EQ(costs("raw"), (Costs{{"@body", 2}}));
}

TEST(TapSample, AnOlderNodesFullRoundsShareWhatItsCounterSaw) {
  EXPECT_EQ(weight_in_full_rounds({{100, true}, {40, false}, {100, true}}, 2040), 10);
  EXPECT_EQ(weight_in_full_rounds({{100, true}}, 0), 1);
  EXPECT_EQ(weight_in_full_rounds({{3, false}}, 9), 1);
}

TEST(Report, TextCannotSteerATerminal) {
  EXPECT_EQ(escape_for_terminal("é\x1b[2J\xc2\x9b\xff"), "é\\u001b[2J\\u009b\xef\xbf\xbd");
}

}  // namespace
}  // namespace rollway::commands
