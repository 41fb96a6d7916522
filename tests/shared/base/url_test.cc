#include "shared/base/url.h"

#include <gtest/gtest.h>

#include "shared/base/error.h"

namespace rollway {
namespace {

std::string whole(const Url& url) { return url.origin() + url.target(); }

TEST(Url, IsReadAsPeopleWriteIt) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"http://host", "http://host/"},
           {" HTTPS://Host.Test:443/A/b?q=1#part\r\n", "https://host.test/A/b?q=1"},
           {"http://[::1]:9200", "http://[::1]:9200/"},
           {"https://[::1]?a", "https://[::1]/?a"},
           {"http://host/a b%20c?q=é \"", "http://host/a%20b%20c?q=%C3%A9%20%22"},
           {"http://host/a\r\nb", "http://host/a%0D%0Ab"},
           {"http://host/a@b", "http://host/a@b"}}) {
    EXPECT_EQ(whole(Url::parse(text)), expected);
  }
}

TEST(Url, KeepsItsLoginAndItsQueryOutOfWhatIsShown) {
  const Url url = Url::parse("http://kim:p%40ss@word@host:81/in?key=1");
  EXPECT_EQ(url.login, "kim:p@ss@word");
  EXPECT_EQ(url.shown(), "http://host:81/in");
}

TEST(Url, RefusesWhatNamesNoServer) {
  for (const char* text : {"", "host:80", "ftp://host", "http://", "http://:80", "http://a b",
                           "http://host:0", "http://host:", "http://host:65536", "http://[::1", "http://[x]",
                           "http://[::1]80", "http://::1", "http://a,b"}) {
    EXPECT_THROW(Url::parse(text), Error) << text;
  }
}

TEST(Url, ResolvesALocation) {
  const Url base = Url::parse("https://host:8/a/b?q");
  EXPECT_EQ(whole(base.resolve("/c?t=a:b")), "https://host:8/c?t=a:b");
  EXPECT_EQ(whole(base.resolve("c")), "https://host:8/a/c");
  EXPECT_EQ(whole(base.resolve("?r")), "https://host:8/a/b?r");
  EXPECT_EQ(whole(base.resolve("//other/c")), "https://other/c");
  EXPECT_EQ(whole(base.resolve("http://other")), "http://other/");
  EXPECT_THROW(base.resolve("file:/etc/passwd"), Error);
}

TEST(Url, GrowsByAPathAndAQuery) {
  EXPECT_EQ(whole(Url::parse("http://host/a//?x").below("b").add_query("k", "a&b c")),
            "http://host/a/b?x&k=a%26b%20c");
  EXPECT_EQ(whole(Url::parse("http://host").below("/b")), "http://host/b");
}

TEST(PercentEncoding, GivesEveryByteBack) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(percent_decode(percent_encode(bytes)), bytes);
  EXPECT_EQ(percent_decode("%4%zz%-1%41%"), "%4%zz%-1A%");
}

}  // namespace
}  // namespace rollway
