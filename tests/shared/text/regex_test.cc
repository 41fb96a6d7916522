#include "shared/text/regex.h"

#include <gtest/gtest.h>

#include <thread>

#include "shared/base/error.h"
#include "shared/text/grok.h"

namespace rollway {
namespace {

using enum Regex::Result;

constexpr size_t kLongLine = 1 << 20;

std::vector<std::string> all_matches(std::string_view pattern, std::string_view subject) {
  const Regex regex(pattern);
  Matcher matcher;
  std::vector<std::string> found;
  for (auto result = matcher.first(regex, subject); result == kMatch; result = matcher.next()) {
    found.emplace_back(matcher.group(0));
  }
  return found;
}

using Texts = std::vector<std::string>;

TEST(Regex, NamesTheOffsetOfAMistake) {
  try {
    const Regex unclosed("ab(c");
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), R"(bad regex "ab(c" at offset 4: missing closing parenthesis)");
  }
}

TEST(Regex, MatchesUtf8ByCharacters) {
  EXPECT_EQ(all_matches(".", "aé日"), (Texts{"a", "é", "日"}));
  EXPECT_EQ(all_matches("(?i)é+", "CAFÉé"), Texts{"Éé"});
  EXPECT_EQ(all_matches(R"(\x{65e5}|\p{Lu})", "日x É"), (Texts{"日", "É"}));
  EXPECT_EQ(all_matches("x*", "é日").size(), 3);
}

TEST(Regex, DoesNotStopAtDamagedCharacters) {
  EXPECT_EQ(all_matches(R"(key=\S+)", "key=ab\xE9\xFFyz rest"), Texts{"key=ab\xE9\xFFyz"});
  EXPECT_EQ(Regex("^caf. closed$").search("caf\xE9 closed"), kMatch);
  EXPECT_EQ(Regex("é").search("\xFF\xC3 é"), kMatch);
  EXPECT_EQ(Regex("a.b").search(std::string_view("a\0b", 3)), kMatch);
}

TEST(Regex, FindsWideCharactersBesideDamagedOnes) {
  EXPECT_EQ(all_matches(R"(\p{Han}+)", "user 张三 \xFF"), Texts{"张三"});
  EXPECT_EQ(all_matches(R"(\P{Latin}{2})", "a张三z\xE5\xBCz"), (Texts{"张三", "\xE5\xBC"}));
  EXPECT_EQ(all_matches(R"(\X)", "\x80日\xE5"), (Texts{"\x80", "日", "\xE5"}));
  EXPECT_EQ(all_matches(R"(a\hb|\x{e9})", "a\u3000b é \xFF"), (Texts{"a\u3000b", "é"}));
  EXPECT_EQ(all_matches(R"((*UCP)\w+)", "Иван \xFF"), Texts{"Иван"});
  EXPECT_EQ(all_matches(R"(\pL*?)", "\x80\x80").size(), 3);
}

TEST(Regex, APatternOfWideCharactersSpansDamagedOnes) {
  EXPECT_EQ(all_matches(R"(\p{Han}=\S+)", "名=ab\xE9\xFFyz rest"), Texts{"名=ab\xE9\xFFyz"});
}

TEST(Regex, TellsAnEmptyGroupFromOneThatTookNoPart) {
  const Regex regex("(?<first>a*)(b)?(c)(d)?");
  Matcher matcher;
  ASSERT_EQ(matcher.first(regex, "c"), kMatch);
  EXPECT_NE(matcher.group(1).data(), nullptr);
  EXPECT_EQ(matcher.group(2).data(), nullptr);
  EXPECT_EQ(matcher.group(3), "c");
  EXPECT_EQ(matcher.group(4).data(), nullptr);
  EXPECT_EQ(regex.group_names(), (Texts{"", "first", "", "", ""}));
  EXPECT_EQ(Regex("^$").search({}), kMatch);
}

TEST(Regex, StopsExponentialBacktracking) {
  const Regex regex(R"(^(\w+\s?)+$)");
  EXPECT_EQ(regex.search(std::string(40, 'a') + "!"), kLimit);
  EXPECT_EQ(regex.search(std::string(kLongLine, 'a') + "!"), kLimit);
  EXPECT_EQ(regex.search("a b c"), kMatch);
}

TEST(Regex, StopsQuadraticScansThatNeverBacktrackFar) {
  const std::string line = std::string(kLongLine, 'a') + "=x";
  EXPECT_EQ(Regex(R"([a-z]+[a-z0-9]*=\d)").search(line), kLimit);
  EXPECT_EQ(Regex(R"((?=[a-z]*+=\d))").search(line), kLimit);
}

TEST(Regex, ReportsAnExhaustedStackAsALimit) {
  EXPECT_EQ(Regex(R"(^(\w|-)+\d)").search(std::string(kLongLine, 'a') + "1"), kLimit);
  EXPECT_EQ(Regex(R"(^(\w|-)+\d)").search(std::string(20'000, 'a') + "1"), kMatch);
}

TEST(Regex, LetsLinearWorkOnALongLineFinish) {
  std::string line;
  while (line.size() < kLongLine) line += "word 1234 ";
  EXPECT_EQ(Regex("^(.*?) (.*)end$").search(line + "end"), kMatch);
  EXPECT_EQ(Regex(R"(\d{16})").search(line), kNoMatch);
  EXPECT_EQ(all_matches(R"(\d+)", line).size(), line.size() / 10);
}

TEST(Regex, ServesManyThreadsFromItsFirstUse) {
  const Regex regex("b.$");
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&regex] {
      for (const size_t size : {1, 5000}) {
        EXPECT_EQ(regex.search(std::string(size, 'a') + "bé"), kMatch);
        EXPECT_EQ(regex.search(std::string(size, 'a') + "bcd"), kNoMatch);
      }
    });
  }
}

TEST(Grok, EveryBuiltInPatternCompiles) {
  for (const auto& [name, pattern] : builtin_grok_patterns()) {
    EXPECT_NO_THROW(Grok::compile("%{" + name + "}", {})) << name;
  }
}

TEST(Grok, BuiltInPatternsTakeWholeValuesAndNoOthers) {
  struct Case {
    std::string name;
    Texts good;
    Texts bad;
  };
  const std::vector<Case> cases = {
      {"NUMBER", {"0", "-1.5", "+.5", "007"}, {"1.", "1e5", "-"}},
      {"POSINT", {"1", "90"}, {"0", "-1"}},
      {"IPV4", {"0.0.0.0", "255.249.199.10"}, {"256.1.1.1", "1.1.1", "1.1.1.1000"}},
      {"IPV6",
       {"::", "::1", "fe80::1%eth0", "1:2:3:4:5:6:7:8", "::ffff:10.0.0.1", "2001:db8::"},
       {"12:30:45", "1::2::3", "12345::1", "1:2:3:4:5:6:7:8:9"}},
      {"IPORHOST", {"10.0.0.1", "::1", "db-1.example.org", "cafe"}, {"-a", "a..b"}},
      {"HOSTPORT", {"a:80", "[::1]:443"}, {"a:", "a"}},
      {"MAC", {"00:1a:2B:3c:4d:5e", "001a.2b3c.4d5e"}, {"00:1a:2b"}},
      {"UUID", {"123e4567-e89b-12d3-a456-426614174000"}, {"123e4567-e89b-12d3-a456-42661417400"}},
      {"EMAILADDRESS", {"a.b+c@example.org"}, {"a@", "@b"}},
      {"URI", {"https://u:p@example.org:8/a/b?c=d#e", "file:///a"}, {"/a/b"}},
      {"QS", {R"("a \" b")", "''"}, {R"("a)"}},
      {"LOGLEVEL", {"INFO", "Warning", "err", "FINEST"}, {"INFOS"}},
      {"MONTH", {"Jan", "February", "sept", "DEC"}, {"Janu"}},
      {"DAY", {"Mon", "Wednesday", "Thu", "saturday"}, {"Mo"}},
      {"TIMESTAMP_ISO8601",
       {"2024-05-06T07:08:09Z", "2024-12-31 23:59:60,123+01:00", "2024-05-06T07:08"},
       {"2024-13-06T07:08:09", "2024-05-06"}},
      {"SYSLOGTIMESTAMP", {"May  6 07:08:09", "Dec 31 23:00:00"}, {"May 32 07:08:09"}},
      {"HTTPDATE", {"06/May/2024:07:08:09 +0200"}, {"06/05/2024:07:08:09 +0200"}},
      {"JAVACLASS", {"a.b.Outer$Inner", "Main"}, {"1a.B"}},
  };
  for (const auto& [name, good, bad] : cases) {
    const Regex whole = Grok::compile("^%{" + name + "}$", {}).regex;
    for (const std::string& text : good) EXPECT_EQ(whole.search(text), kMatch) << name << " " << text;
    for (const std::string& text : bad) EXPECT_EQ(whole.search(text), kNoMatch) << name << " " << text;
  }
}

TEST(Grok, RefusesCyclesAndExplosions) {
  EXPECT_THROW(Grok::compile("%{A}", {{"A", "x%{B}"}, {"B", "%{A}"}}), Error);
  GrokLibrary doubling = {{"P0", ""}};
  for (int i = 1; i <= 40; ++i) doubling[fmt::format("P{}", i)] = fmt::format("%{{P{0}}}%{{P{0}}}", i - 1);
  EXPECT_THROW(Grok::compile("%{P40}", doubling), Error);
}

}  // namespace
}  // namespace rollway
