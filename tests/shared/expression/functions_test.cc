#include "tests/shared/expression/evaluate.h"

namespace rollway::expression {
namespace {

TEST(Functions, Convert) {
  expect_results({{"[int('-42'), int(2.9), uint('7'), double('1e2'), bool('True')]", "[-42,2,7,100.0,true]"},
                  {"[string(2.50), string(1e21), string(3u), string(b'ok')]", R"(["2.5","1e+21","3","ok"])"},
                  {"int(half)", "a failure: the text is not a 64-bit whole number; write int(double(text))"},
                  {"double(word)", "a failure: the text is not a number"},
                  {"uint(-double(half) - 1.0)", "a failure: the number is out of range..."},
                  {"[double(half) / 0.0]", "not shown: the result is infinite..."}},
                 R"({"half": "0.5", "word": "secret"})");
}

TEST(Functions, CountCharactersOfText) {
  expect_results(
      {{"[size(s), size(bytes(s)), s.indexOf('l'), s.lastIndexOf('l'), s.indexOf('z')]", "[11,13,2,9,-1]"},
       {"[s.charAt(1), s.substring(6), s.substring(1, 3)]", R"(["é","wörld","él"])"},
       {"[s.upperAscii(), s.reverse()]", R"(["HéLLO WöRLD","dlröw olléh"])"},
       {"s.substring(12)", "a failure: a position is outside the text"},
       {"[s.replace('l', 'L', 2), 'ab'.replace('', '-')]", R"(["héLLo wörld","-a-b-"])"},
       {"['a,b,'.split(','), 'a,b,c'.split(',', 2), 'aé'.split('')]",
        R"([["a","b",""],["a","b,c"],["a","é"]])"},
       {R"('\u00a0 x y\n'.trim() + ['1', '2'].join('+'))", R"("x y1+2")"},
       {"[s.startsWith('hé'), s.endsWith('x'), s.contains('o w')]", "[true,false,true]"}},
      R"({"s": "héllo wörld"})");
}

TEST(Functions, KeepBytesThatAreNotUtf8) {
  expect_results({{"size(body)", "5"},
                  {"hex.encode(body.upperAscii().trim())", R"("41ffc3a9e282")"},
                  {"hex.encode(body.reverse())", R"("82e2c3a9ff61")"},
                  {"hex.encode(body.split('').join())", R"("61ffc3a9e282")"},
                  {"hex.encode(regex.replace(body, 'a', 'b'))", R"("62ffc3a9e282")"},
                  {"string(bytes(body))", "a failure: the bytes are not UTF-8"}},
                 "{}", "a\xFF\xC3\xA9\xE2\x82");
}

TEST(Functions, MatchExtractAndReplace) {
  expect_results({{R"([body.matches(r'id=\d'), body.matches(pattern)])", "[true,false]"},
                  {R"(regex.extract(body, r'id=(\d+)'))", R"("12")"},
                  {"regex.extract(body, 'none')", "missing"},
                  {R"(regex.extractAll(body, r'\d+'))", R"(["12","345"])"},
                  {R"(regex.replace(body, r'(\w+)=(\d+)', r'\2\\\1', 1))", R"("12\\id n=345")"},
                  {R"(regex.replace(body, 'id', r'\1'))", "a failure: a backslash in the replacement..."},
                  {"body.matches(broken)", "a failure: the pattern is not a valid regex"},
                  {"regex.extract(body, '(a)(b)')", "at 20: this regex has more than one group..."},
                  {R"(slow.matches(r'^(\w+\s?)+$'))", "a failure: the pattern hit its limit"}},
                 R"({"pattern": "^n", "broken": "(", "slow": ")" + repeated("a", 40) + R"(!"})",
                 "id=12 n=345");
}

TEST(Functions, DoMath) {
  expect_results(
      {{"[math.greatest(1, 2.5, 2u), math.least([3, n]), math.abs(n), math.sign(n)]", "[2.5,-4,4,-1]"},
       {"[math.ceil(1.2), math.floor(n), math.round(2.5), math.sqrt(9)]", "[2.0,-4.0,3.0,3.0]"},
       {"[math.bitAnd(12, 10), math.bitXor(12, 10), math.bitShiftLeft(1, 64)]", "[8,6,0]"},
       {"[n / 3, n / 8.0]", "[-1,-0.5]"}},
      R"({"n": -4})");
}

TEST(Functions, HandleTimes) {
  expect_results(
      {{"timestamp(t) + duration('1h30m')", R"("2024-03-01T00:00:00.25Z")"},
       {"timestamp(t) - timestamp('2024-02-29T22:30:01Z')", R"("-0.75s")"},
       {"[int(timestamp(t)), timestamp(1.5)]", R"([1709245800,"1970-01-01T00:00:01.5Z"])"},
       {"cel.bind(x, timestamp(t), [x.getMonth(), x.getDate(), x.getDayOfWeek(), x.getDayOfYear()])",
        "[1,29,4,59]"},
       {"[timestamp(t).getHours('Asia/Tokyo'), timestamp(t).getMinutes('-00:45')]", "[7,45]"},
       {"timestamp(t).format('yyyy-MM-dd HH', '+02:00')", R"("2024-03-01 00")"},
       {"duration('1.5s').getMilliseconds()", "1500"},
       {"timestamp(millis)", "a failure: the time or the duration is out of range"},
       {"duration(t)", "a failure: the text is not a duration..."},
       {"timestamp(t).getHours('Mars/Base')", "at 22: there is no time zone..."}},
      R"({"t": "2024-02-29T23:30:00.25+01:00", "millis": 1709245800000})");
}

TEST(Functions, HandleAddresses) {
  expect_results(
      {{"['10.0.1.9', '10.0.2.1', '::ffff:10.0.0.1', '::1'].map(a, cidr('10.0.0.0/23').containsIP(a))",
        "[true,false,true,false]"},
       {"cidr(v6 + '/33').masked()", R"("2001:db8:8000::/33")"},
       {"[ip(v6).family(), ip(v6).isGlobalUnicast(), ip.isCanonical(v6), isIP('-')]", "[6,true,false,false]"},
       {"cidr('10.0.0.0/8').containsCIDR('10.0.0.0/7')", "false"},
       {"cidr('10.0.0.0/8').containsIP(v6 + 'x')", "a failure: the text is not an IP address..."}},
      R"({"v6": "2001:DB8:FFFF::1"})");
}

TEST(Functions, HashAndEncode) {
  expect_results({{"sha256('abc')", R"("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")"},
                  {"xxh3('')", "3244421341483603138"},
                  {"[base64.encode('a?>'), string(base64.decode('YT8-')), string(base64.decode('YQ=='))]",
                   R"(["YT8+","a?>","a"])"},
                  {"[hex.encode('é'), string(hex.decode('4F4b'))]", R"(["c3a9","OK"])"},
                  {"[url.encode('a b/é'), url.decode('a+b%2F%2B%')]", R"(["a%20b%2F%C3%A9","a b/+%"])"},
                  {"json.encode({'n': json.decode(text).n})", R"("{\"n\":[1.10]}")"},
                  {"base64.decode(text)", "a failure: the text is not base64"}},
                 R"({"text": "{\"n\": [1.10]}"})");
}

}  // namespace
}  // namespace rollway::expression
