// parse_url, dissect and cef.

#include "tests/shared/processing/rig.h"

namespace rollway::processing {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

std::string repeated(std::string_view text, size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

// The reason in the event's `@error`, or "".
std::string error_of(const Rig& rig, const std::string& input) {
  return Json::parse(rig(input))["@error"].text();
}

TEST(ParseUrl, SplitsUrlsAndRequestTargets) {
  const Rig rig(R"({"type": "parse_url", "keep_original": false})");
  const Cases cases = {
      {"HTTPS://Shop.Example:8443/a/b?q=1#top%21",
       R"({"scheme":"https","domain":"shop.example","port":8443,"path":"/a/b","params":{"q":"1"},"fragment":"top!"})"},
      {"/a%20b+c?x=1&x=2", R"({"path":"/a b+c","params":{"x":["1","2"]}})"},
      {"http://[2001:DB8::1]:080", R"({"scheme":"http","domain":"2001:db8::1","port":80})"},
      {"http://[fe80::1%25eth0]/", R"({"scheme":"http","domain":"fe80::1%eth0","path":"/"})"},
      {"http://h:?a=b/c@d", R"({"scheme":"http","domain":"h","params":{"a":"b/c@d"}})"},
      {"file:///etc/motd", R"({"scheme":"file","path":"/etc/motd"})"},
      {"//admin/x@y", R"({"path":"//admin/x@y"})"},
      {"/to/http://other/", R"({"path":"/to/http://other/"})"},
      {"proxy.example:443", R"({"domain":"proxy.example","port":443})"},
      {"*", R"({"path":"*"})"},
      {"/?", R"({"path":"/"})"},
      {"?a+b=c+%2B&&=x&flag&e=&f=1=2", R"({"params":{"a b":"c +","flag":"","e":"","f":"1=2"}})"},
      {"?a=%zz%4&b=100%&c=%2541&d=%C3%A9%26", R"({"params":{"a":"%zz%4","b":"100%","c":"%41","d":"é&"}})"},
      {"?a.b=1&a=2&c[0]=3&*=4", R"({"params":{"a.b":"1","a":"2","c[0]":"3","*":"4"}})"},
  };
  for (const auto& [url, parts] : cases) EXPECT_EQ(rig(url), R"({"url":)" + parts + "}") << url;
}

TEST(ParseUrl, CopiesAPasswordOnlyIfAsked) {
  const Rig rig(R"({"type": "parse_url", "keep_original": false})");
  EXPECT_EQ(rig("db://ann%40x:s@cret@h/"),
            R"({"url":{"scheme":"db","username":"ann@x","domain":"h","path":"/"}})");
  EXPECT_EQ(rig("//ann:secret@h/"), R"({"url":{"username":"ann","domain":"h","path":"/"}})");
  EXPECT_EQ(
      Rig(R"({"type": "parse_url", "keep_original": false, "fields": ["password", "extension", "query"]})")(
          "ftp://a:b%3Ac@h/v1.2/f.tar.gz?x=%20"),
      R"({"url":{"password":"b:c","extension":"gz","query":"x=%20"}})");
}

TEST(ParseUrl, FailsOnOtherText) {
  const Rig rig(R"({"type": "parse_url"})");
  for (const char* text : {"two words", "ann:secret@h/x", "mailto:a@b", "://h", "a/b"})
    EXPECT_EQ(error_of(rig, text), "parse_url: the text is not a URL or a request target") << text;
  for (const char* text : {"http://h:65536/", "db://ann:sec/ret@h", "http://::1/"})
    EXPECT_EQ(error_of(rig, text), "parse_url: the URL's port is not a number up to 65535") << text;
  for (const char* text : {"http://[::1/", "http://[h]/", "http://[::1]x/", "http://["})
    EXPECT_EQ(error_of(rig, text), "parse_url: the URL's host is not an IPv6 address in brackets") << text;
  EXPECT_EQ(error_of(rig, "?" + repeated("a&", 300'000)),
            "parse_url: the result would pass the memory limit");
}

TEST(ParseUrl, KeepsTheTextThatItReplacesAndSkipsADash) {
  const Rig rig(R"({"type": "parse_url", "field": "url"})");
  EXPECT_EQ(rig(R"(={"url": "/a"})"), R"({"url":{"path":"/a","original":"/a"}})");
  EXPECT_EQ(rig(R"(={"url": "-"})"), R"({"url":"-"})");
  EXPECT_EQ(rig("={}"), "{}");
  EXPECT_EQ(Json::parse(rig.report()).items()[0]["unmatched"].text(), "1");
  EXPECT_EQ(Rig(R"({"type": "parse_url", "field": "url.original"})")(R"(={"url": {"original": "/a"}})"),
            R"({"url":{"original":"/a","path":"/a"}})");
}

TEST(ParseUrl, DecodesAnyText) {
  EXPECT_EQ(Rig(R"({"type": "parse_url", "field": "q", "target": "q", "decode_only": "form"})")(
                R"(={"q": "a+b%21"})"),
            R"({"q":"a b!"})");
  EXPECT_EQ(Rig(R"({"type": "parse_url", "target": "@body", "decode_only": "percent"})")("a+b%21"),
            R"({"message":"a+b!"})");
}

TEST(ParseUrl, ADeadLetterLacksTheEncodedFormOfARemovedValue) {
  const Rig rig(R"({"type": "parse_time", "field": "t", "format": "unix", "on_error": "dead_letter"},
                   {"type": "parse_url", "field": "u", "keep_original": false},
                   {"type": "remove_fields", "fields": "url.params.token"})");
  const Processor::Outcome outcome = rig.outcome({R"(={"t": "x", "u": "/a%20b?token=se%2Bcret+1=&q=c+d"})"});
  ASSERT_EQ(outcome.rejections.size(), 1);
  const std::string url(outcome.rejections[0].batch->events[0].fields.find("u")->text());
  EXPECT_TRUE(url.starts_with("/a%20b?token=") && url.ends_with("&q=c+d")) << url;
  EXPECT_EQ(url.find("cret"), std::string::npos) << url;
}

std::string dissect_step(const std::string& pattern, std::string_view options = "") {
  return fmt::format(R"({{"type": "dissect", "keep_original": false, "pattern": {}{}}})",
                     Json(pattern).dump(), options);
}

TEST(Dissect, FollowsEachModifier) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"<%{a}> %{b}: %{c}", "<1> x y: z: w", R"({"a":"1","b":"x y","c":"z: w"})"},
      {"%{a},%{b},%{c}", ",,", R"({"a":"","b":"","c":""})"},
      {"[%{a}]", "[1] and more", R"({"a":"1"})"},
      {"%{} %{?why} %{a}", "1 2 3", R"({"a":"3"})"},
      {"%{a->} %{b}", "1    2", R"({"a":"1","b":"2"})"},
      {"%{->}→·%{b}", "1→·→·→2", R"({"b":"→2"})"},
      {"%{a}-%{+a}:%{+a}", "1-2:3", R"({"a":"1-2:3"})"},
      {"%{+a/3} %{+a/1} %{a}", "x y z", R"({"a":"z y x"})"},
      {"%{&k} %{b} %{*k}", "1 2 x.y", R"({"x.y":"1","b":"2"})"},
      {"%{?k}=%{&k}", "x=1", R"({"x":"1"})"},
      {"%{k}=%{&k}", "k=1", R"({"k":"1"})"},
      {"%{b} %{*k}=%{&k}", "2 =1", R"({"b":"2"})"},
      {"%{a.b} %{[a][c]}", "1 2", R"({"a":{"b":"1","c":"2"}})"},
      {"%{y#4}%{m#2} %{r}", "202405 x", R"({"y":"2024","m":"05","r":"x"})"},
      {"%{a->|integer} %{b|double} %{c|boolean} %{d|ip} %{e|long}", "007  1.50 true ::1 -",
       R"({"a":7,"b":1.50,"c":true,"d":"::1","e":null})"},
      {"{%{a}} 5% %{message}", "{1} 5% rest", R"({"a":"1","message":"rest"})"},
  };
  for (const auto& [pattern, text, event] : cases)
    EXPECT_EQ(Rig(dissect_step(pattern))(text), event) << pattern;
  EXPECT_EQ(
      Rig(dissect_step("%{a}|%{+a}", R"(, "append_separator": "", "trim": true, "target": "t")"))(" 1 | 2"),
      R"({"t":{"a":"12"}})");
}

TEST(Dissect, LeavesAnEventThatDoesNotFit) {
  const Cases cases = {{"<%{a}>", "x<1>"}, {"<%{a}>", "<1"}, {"%{a} %{b}", "1"},
                       {"%{a#3}", "12"},   {"%{a#1}", "12"}, {"%{a#1} %{b}", "12 3"}};
  for (const auto& [pattern, text] : cases) {
    EXPECT_EQ(Rig(dissect_step(pattern))(text),
              R"({"@error":"dissect: the text does not fit the pattern","message":")" + text + R"("})");
  }
  EXPECT_EQ(error_of(Rig(dissect_step("%{a|integer}")), "x"), "dissect: a value is not a number");
  EXPECT_EQ(error_of(Rig(dissect_step("%{a|ip}")), "1.2.3"), "dissect: a value is not an IP address");
}

TEST(Dissect, ExplainsABadPattern) {
  const Cases cases = {
      {"plain", "has no key"},
      {"%{a %{b}", "no closing"},
      {"%{a}%{b}", "nothing separates"},
      {"%{a} %{a}", "occurs twice"},
      {"%{*a} %{b}", "add %{&a}"},
      {"%{&a} %{b}", "add %{*a}"},
      {"%{a/1}", "does not append"},
      {"%{+a/0}", "at least 1"},
      {"%{+}", "needs a name"},
      {"%{+?a}", "a modifier in its name"},
      {"%{IP:a}", "looks like grok"},
      {"%{a|date}", "there is no type"},
      {"%{@body}", "cannot be the body"},
  };
  for (const auto& [pattern, part] : cases) {
    const std::string error = build_error(dissect_step(pattern));
    EXPECT_NE(error.find(part), std::string::npos) << pattern << ": " << error;
  }
}

const std::string kHeader = "CEF:0|v|p|1|7|n|5|";

TEST(Cef, ReadsTheHeaderBehindAPrefix) {
  const Rig rig(R"({"type": "cef", "keep_original": false})");
  EXPECT_EQ(
      rig(R"(<13>May 6 CEF: fw CEF:1|A\|B|C\\|2.0||a=b \n|High| src=::1)"),
      R"({"cef":{"prefix":"<13>May 6 CEF: fw","version":"1","device":{"vendor":"A|B","product":"C\\","version":"2.0"},)"
      R"("name":"a=b \\n","severity":"High","extensions":{"src":"::1"}}})");
  EXPECT_EQ(rig("\xEF\xBB\xBF"
                "CEF: 0|||||n|3\r\n"),
            R"({"cef":{"version":"0","name":"n","severity":"3"}})");
}

TEST(Cef, ReadsTheExtension) {
  const Rig rig(R"({"type": "cef"})");
  const Cases cases = {
      {"msg=two words  act=x \t\r\n", R"({"msg":"two words ","act":"x"})"},
      {R"(a=1\=2 b\=3 c=\\ d=x\ny\r|\|)", R"({"a":"1=2 b=3","c":"\\","d":"x\ny\r||"})"},
      {R"(user=CORP\ann end=\)", R"({"user":"CORP\\ann","end":"\\"})"},
      {"request=/a?b=1&c=2 x = y z=", R"({"request":"/a?b=1&c=2 x = y","z":""})"},
      {"a= ad.b[0]=1 a=2", R"({"a":["","2"],"ad.b[0]":"1"})"},
  };
  for (const auto& [text, pairs] : cases)
    EXPECT_EQ(Json::parse(rig(kHeader + text))["cef"]["extensions"].dump(), pairs) << text;
}

TEST(Cef, NamesCustomValuesByTheirLabels) {
  const std::string line =
      kHeader + "cs1Label=Rule name cs1=r 1 src=a cn1=4 cn1Label=src cs2=x cs3Label=unused";
  const Json cef = Json::parse(Rig(R"({"type": "cef"})")(line))["cef"];
  EXPECT_EQ(cef["custom"].dump(), R"({"Rule name":"r 1","src":"4"})");
  EXPECT_EQ(cef["extensions"].dump(), R"({"src":"a","cs2":"x","cs3Label":"unused"})");
  EXPECT_EQ(
      Json::parse(Rig(R"({"type": "cef", "labels": false})")(line))["cef"]["extensions"].members().size(), 7);
}

TEST(Cef, FailsOnOtherText) {
  const Rig rig(R"({"type": "cef"})");
  EXPECT_EQ(error_of(rig, "CEF:|a"), "cef: the text is not CEF");
  for (const char* text : {"CEF:0|v|p", "CEF:0|v|p|1|7|n|", "CEF:0|v|p|1|7|n|src=a", "CEF:0|v\\"})
    EXPECT_EQ(error_of(rig, text), "cef: the CEF header has fewer than seven fields") << text;
  EXPECT_EQ(error_of(rig, kHeader + "words a=1"), "cef: the CEF extension does not start with a key");
  EXPECT_EQ(error_of(rig, kHeader + repeated("a= ", 300'000)), "cef: the result would pass the memory limit");
}

TEST(Cef, ReadsMegabytesOfNearKeys) {
  const std::string value = repeated("a=", 1'000'000);
  const Json event =
      Json::parse(Rig(R"({"type": "cef"})")(repeated("CEF:", 500'000) + kHeader + "k=" + value));
  EXPECT_TRUE(event["cef"]["extensions"]["k"].text() == value);
}

}  // namespace
}  // namespace rollway::processing
