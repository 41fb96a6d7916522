#include <gtest/gtest.h>

#include "controller/importers/common/dates.h"
#include "controller/importers/common/grok.h"
#include "controller/importers/common/placeholders.h"
#include "controller/importers/common/regex.h"
#include "shared/text/grok.h"
#include "shared/text/regex.h"
#include "tests/support/errors.h"

namespace rollway::importers {
namespace {

using enum Dialect;

// The text with each match in angle brackets.
std::string marked(Dialect dialect, std::string_view pattern, std::string_view text) {
  const text::Regex regex(translate_regex(pattern, dialect));
  text::Matcher matcher;
  std::string result;
  const char* copied = text.data();
  for (auto found = matcher.first(regex, text); found == text::Regex::Result::kMatch;
       found = matcher.next()) {
    const std::string_view match = matcher.group(0);
    result.append(copied, match.data()).append("<").append(match).append(">");
    copied = match.data() + match.size();
  }
  return result.append(copied, text.data() + text.size());
}

struct Sample {
  std::string_view pattern;
  std::string_view expected;
};

void expect_marks(Dialect dialect, std::initializer_list<Sample> samples) {
  for (const auto& [pattern, expected] : samples) {
    std::string text(expected);
    std::erase_if(text, [](char c) { return c == '<' || c == '>'; });
    EXPECT_EQ(marked(dialect, pattern, text), expected) << pattern;
  }
}

TEST(JavaRegex, ClassesNestAndIntersect) {
  expect_marks(kJava, {{"[0-9&&[^4-6]]+", "<23>456<78>"},
                       {"[a-c[x-z]]+", "<ax>m<cz>"},
                       {"[^a-c[x-z]]+", "ax<mn>cz"},
                       {R"([\w&&\D&&[^_]]+)", "<id>_7<b>"},
                       {"[[:digit:]]+", "7<dig:>8"},
                       {R"([]\-^]+)", "a<]-^>b"}});
}

TEST(JavaRegex, PropertiesHaveJavasMeaning) {
  expect_marks(kJava, {{R"(\p{Alpha}+)", "<na>ï<ve>"},
                       {R"(\p{IsAlphabetic}+)", "<naïve>!"},
                       {R"([\P{Alnum}x]+)", "a<-x >b"},
                       {R"(\p{IsHan}+)", "<日本>、<東京>"},
                       {R"(\p{InGreek}+)", "a<βγ>"},
                       {R"(\p{javaUpperCase})", "<Ö>l"},
                       {R"((?U)\w+)", "<größe>=<٣>"}});
}

TEST(JavaRegex, CaseFoldsBeyondAsciiOnlyWhenAsked) {
  expect_marks(
      kJava,
      {{"(?i)öl", "<öL> ÖL"}, {"(?i)[a-cö]+", "<Böa>Ö"}, {"(?iu)öl", "<öL> <ÖL>"}, {"((?iu)ö)ö", "<Öö> ÖÖ"}});
}

TEST(JavaRegex, LinesEndAtCarriageReturnsAndUnicodeSeparators) {
  expect_marks(kJava, {{".+", "<a>\r\n<b>\u2029<c>"},
                       {"(?s).+", "<a\rb>"},
                       {"(?d).+", "<a\rb>\n<c>"},
                       {"b$", "a<b>\r\n"},
                       {"(?m)$", "a<>\r\nb<>"},
                       {"(?m)^", "<>a\r<>b\n"}});
}

TEST(JavaRegex, WordsIncludeEveryLetter) {
  expect_marks(kJava, {{R"(\bid\b)", "<id> éid idé 的id"}, {R"(\b(?:x|y))", "<x> éy"}, {R"(a\B)", "<a>é a"}});
}

TEST(JavaRegex, LookbehindsMayVaryInLength) {
  expect_marks(kJava, {{R"((?<=key: {0,2})\w+)", "key:<a> key:  <b> key:   c"},
                       {R"((?<!(?:no|never)-)go)", "no-go never-go so-<go>"},
                       {R"((?<=(pw|token)=)\1)", "pw=<pw> token=pw token=<token>"}});
  EXPECT_ERROR(translate_regex("(?<=a+)b", kJava), "lookbehind");
}

TEST(JavaRegex, EscapesQuotationsAndComments) {
  expect_marks(kJava, {{R"(\Q1.5*\E+)", "<1.5**> 1x5*"},
                       {R"(\u00f6\ud83d\ude80\0101\x42)", "<ö🚀AB>"},
                       {"(?x) a [b c] # then\n d", "<abd> a d"},
                       {R"((a)\11)", "<aa1>"},
                       {R"((?<q>['"]).*?\k<q>)", R"(<'a"b'>")"}});
}

TEST(JavaRegex, PlainPatternsStayAsTheyWereWritten) {
  for (const char* pattern : {R"(^(\S+) \[(\w+)\] (?:GET|PUT) [a-z0-9_]{2,8}+)", R"((?i)(?<=id=)\d+?)"}) {
    EXPECT_EQ(translate_regex(pattern, kJava), pattern);
  }
}

TEST(JavaRegex, WhatIsWrongOrHasNoEquivalentThrows) {
  EXPECT_ERROR(translate_regex("(a", kJava), "not closed");
  EXPECT_ERROR(translate_regex("[a", kJava), "not closed");
  EXPECT_ERROR(translate_regex("*.log", kJava), "nothing to repeat");
  EXPECT_ERROR(translate_regex(R"(\p{InOgham})", kJava), "write its range");
  EXPECT_ERROR(translate_regex(R"(\N{COMMA})", kJava), "no equivalent");
  EXPECT_ERROR(translate_regex(std::string(5000, '('), kJava), "too deep");
}

TEST(RubyRegex, AnchorsAreOfLinesAndOtherLettersDiffer) {
  expect_marks(kRuby, {{"^b$", "a\n<b>\nc"},
                       {"(?m)a.b", "<a\nb>"},
                       {R"(\h+)", "<c0ffee> x"},
                       {"[[:upper:]&&[^B]]{,2}x", "<ACx>B<x>"}});
}

TEST(RubyRegex, PosixClassesAreUnicodes) {
  expect_marks(kRuby, {{"name=[[:alpha:]]+", "<name=Иван>!"},
                       {"[[:^alpha:]x]+", "Ив<1x >н"},
                       {"[^[:graph:]]", "é<\u3000>a"},
                       {"[[:punct:]]+", "a<$«+>b"},
                       {"[[:xdigit:]]+", "<f0>٣"},
                       {"(?i)[[:lower:]]+", "<Éa>1"}});
}

TEST(TopicRegex, IsWrittenForPosix) {
  EXPECT_EQ(translate_topic_regex(R"(app-\d+|(?:web|db)\.\w{2,}?)"),
            R"(^(app-[0-9]+|(web|db)\.[0-9A-Za-z_]{2,})$)");
  EXPECT_EQ(translate_topic_regex(R"(^(?<n>[\d\-a-c]).*$)"), "^([0-9abc-]).*$");
  for (const char* pattern : {"(?!test).*", "(?i)a", "a*+", "(?<=a)b"}) {
    EXPECT_ERROR(translate_topic_regex(pattern), "POSIX");
  }
  EXPECT_ERROR(translate_topic_regex(R"(\bapp)"), "no equivalent");
}

TEST(Replacement, GroupsAndLiteralsKeepTheirMeaning) {
  EXPECT_EQ(translate_replacement(R"($2-${n}\$\\\n)", "(?<n>a)(b)", kJava), R"($2-${n}$$\\n)");
  EXPECT_EQ(translate_replacement(R"($12 $1\3)", "(a)", kJava), "${1}2 ${1}3");
  EXPECT_EQ(translate_replacement(R"(\1$\k<n>\&\\)", "(?<n>a)", kRuby), R"($1$$${n}$0\\)");
  EXPECT_ERROR(translate_replacement("5$", "a", kJava), "must name a group");
}

TEST(Replacement, AnEmptyGroupNameAtTheEndReadsNothingBeyondIt) {
  EXPECT_EQ(translate_replacement("a${}", "a", kJava), "a");
  EXPECT_EQ(translate_replacement(R"(a\k<>)", "a", kRuby), "a");
}

TEST(DatePattern, LettersAreTranslatedOrThrow) {
  EXPECT_EQ(translate_date_pattern("YYYY-MM-dd'Take' H:mm ZZ", DateLetters::kJoda),
            "yyyy-MM-dd'Take' H:mm ZZ");
  EXPECT_EQ(translate_date_pattern("y ss.S ZZ", DateLetters::kSimple), "yyyy ss.SSS Z");
  EXPECT_ERROR(translate_date_pattern("xxxx-ww", DateLetters::kJoda), R"("xxxx")");
  EXPECT_ERROR(translate_date_pattern("HH ZZZ", DateLetters::kJoda), R"("ZZZ")");
  EXPECT_EQ(translate_zone("GMT+8"), "+08:00");
}

TEST(GoLayout, FractionsAreOptionalUnlessWrittenAsZeros) {
  using Formats = std::vector<std::string>;
  EXPECT_EQ(translate_go_layout("02/Jan/2006T15:04:05.000 -0700"),
            (Formats{"dd/MMM/yyyy'T'HH:mm:ss.SSS Z", "dd/MMM/yyyy'T'HH:mm:ss,SSS Z"}));
  EXPECT_EQ(translate_go_layout("04:05,999-07"), (Formats{"mm:ss,SSSX", "mm:ssX", "mm:ss.SSSX"}));
  EXPECT_EQ(translate_go_layout("04:05Z07"), (Formats{"mm:ssX", "mm:ss.SSSX", "mm:ss,SSSX"}));
  EXPECT_EQ(translate_go_layout("2006-01-02T15:04:05.999Z07:00"), Formats{"iso8601"});
}

TEST(GoLayout, WhatHasNoEquivalentThrows) {
  EXPECT_ERROR(translate_go_layout("15:04 -07:00:00"), "no equivalent");
}

TEST(DatePattern, DaysOfTheYearAreTranslated) {
  EXPECT_EQ(translate_go_layout("2006 002"), std::vector<std::string>{"yyyy DDD"});
  EXPECT_EQ(translate_date_pattern("yyyy DDD kk", DateLetters::kJoda), "yyyy DDD kk");
}

std::string as_logstash(const std::string& field) { return field == "message" ? "@body" : field; }

TEST(GrokTranslator, DefinitionsReachIntoBuiltInPatterns) {
  GrokTranslator grok(kRuby, as_logstash);
  grok.define("HAPROXYCAPTUREDREQUESTHEADERS", "%{DATA:host}");
  grok.define("UNUSED", "x");
  EXPECT_EQ(grok.translate("%{HAPROXYHTTP}%{SYSLOGLINE}"), "%{HAPROXYHTTP}%{SYSLOGLINE}");
  EXPECT_EQ(grok.used().dump(), R"({"HAPROXYCAPTUREDREQUESTHEADERS":"%{DATA:host}"})");
}

TEST(GrokTranslator, FieldsOfBuiltInPatternsAreRenamed) {
  GrokTranslator grok(kRuby, [](const std::string& field) { return "t." + field; });
  const std::string pattern = grok.translate("%{CRONLOG}");
  text::GrokLibrary own;
  for (const JsonMember& definition : grok.used().members()) own[definition.key] = definition.value.text();
  std::set<std::string> fields;
  for (const text::Grok::Capture& capture : text::Grok::compile(pattern, own).captures)
    fields.insert(capture.field);
  EXPECT_EQ(fields, (std::set<std::string>{"t.action", "t.facility", "t.logsource", "t.message", "t.pid",
                                           "t.priority", "t.program", "t.timestamp", "t.user"}));
}

TEST(GrokTranslator, AMorphlinesDataStopsAtTheEndOfALine) {
  GrokTranslator grok(kJava, as_logstash);
  grok.translate("%{GREEDYDATA:a}");
  EXPECT_EQ(text::Regex("^" + grok.used()["GREEDYDATA"].text() + "b").search("a\nb"),
            text::Regex::Result::kNoMatch);
  EXPECT_EQ(text::Regex("^" + grok.used()["GREEDYDATA"].text() + "b").search("a b"),
            text::Regex::Result::kMatch);
}

TEST(Template, DatesAndPercentSignsAreTranslated) {
  const auto same = [](const std::string& field) { return field; };
  EXPECT_EQ(translate_template("5%-%{a}-%{+YYYY.MM.dd}-%{{HH}}", same), "5%%-%{a}-%Y.%m.%d-%H");
  EXPECT_ERROR(translate_template("%{+ww}", same), "parse_time");
}

}  // namespace
}  // namespace rollway::importers
