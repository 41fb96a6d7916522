#include "tests/shared/expression/evaluate.h"

namespace rollway::expression {
namespace {

TEST(Expression, ReadsLiteralsAndPrecedence) {
  expect_results({{"2 + 3 * 4 - 10 / 4 % 3", "12"},
                  {"-(2 + 3) * -2 // ten", "10"},
                  {"[0x1F, 7u, .5, 2e3, null, !true,]", "[31,7,0.5,2000.0,null,false]"},
                  {R"('\x41\102\u00e9\t' + r'\d' + """it's "x" """)", R"("ABé\t\\dit's \"x\" ")"},
                  {R"(b'\xff\000')", R"("/wA=")"},
                  {"false ? 1 : true ? 2 : 3", "2"},
                  {"true || false && false", "true"},
                  {"{'a': 1, 2: [3]}", R"({"a":1,"2":[3]})"}});
}

TEST(Expression, KeepsIntegersExactAndFailsOnOverflow) {
  const std::string overflow = "a failure: the result does not fit in a 64-bit integer";
  expect_results({{"id + 1", "9007199254740994"},
                  {"id == 9007199254740992.0", "false"},
                  {"id > 9007199254740992.0", "true"},
                  {"top - 1", "18446744073709551614"},
                  {"top > -1 && low < 0u", "true"},
                  {"top + 1", overflow},
                  {"id * id", overflow},
                  {"-low", overflow},
                  {"low / -1", overflow},
                  {"id % 0", "a failure: division by zero"},
                  {"int(top)", "a failure: the number is out of range..."},
                  {"low == -9223372036854775808", "true"}},
                 R"({"id": 9007199254740993, "top": 18446744073709551615, "low": -9223372036854775808})");
}

TEST(Expression, KeepsTheDigitsOfANumberThatItOnlyCopies) {
  expect_results({{"price > 1 ? price : 0", "1.50"},
                  {"{'p': [price, long]}", R"({"p":[1.50,123456789012345678901234567890]})"},
                  {"[price].filter(p, p > 1).map(p, p)[0]", "1.50"},
                  {"gone.orValue(price)", "1.50"},
                  {"string(long)", R"("123456789012345678901234567890")"},
                  {"price * 2", "3.0"}},
                 R"({"price": 1.50, "long": 123456789012345678901234567890})");
}

TEST(Expression, ComparesTextWithANumberButDoesNotComputeWithIt) {
  expect_results({{"[status < 400, status == 200, status != 200, 199.5 < status]", "[true,true,false,true]"},
                  {"[status in [200, 204], code == '404', flag == true]", "[true,true,true]"},
                  {"status < '30'", "true"},
                  {"dash == 200", "false"},
                  {"dash < 400", "a failure: text that is not a number was compared with a number"},
                  {"status + 1", "a failure: text was used as a number; convert it with int() or double()"},
                  {"code.startsWith('4')", "a failure: a number was used as text; convert it with string()"},
                  {"flag && true", "a failure: a condition is not true or false..."}},
                 R"({"status": "200", "code": 404, "dash": "-", "flag": "true"})");
}

TEST(Expression, PassesOnAMissingFieldUnlessAnotherOperandDecides) {
  expect_results({{"gone != 1", "missing"},
                  {"!(gone == 1)", "missing"},
                  {"gone ? 1 : 2", "missing"},
                  {"[gone]", "missing"},
                  {"n.deeper", "missing"},
                  {"[n][1]", "missing"},
                  {"body", "missing"},
                  {"[gone > 1 || n == 1, n == 1 || gone > 1]", "[true,true]"},
                  {"[n / 0 > 1 && n == 2, n == 2 && n / 0 > 1]", "[false,false]"},
                  {"gone > 1 || n / 0 > 1", "a failure: division by zero"},
                  {"n / 0 > 1 || gone > 1", "a failure: division by zero"},
                  {"none > 1", "missing"},
                  {"none.size()", "missing"},
                  {"[none == null, has(none), none.hasValue(), has(gone.a.b)]", "[true,true,false,false]"},
                  {"[none.orValue(2), gone.?a.orValue(3), n.orValue(4)]", "[2,3,1]"}},
                 R"({"n": 1, "none": null})");
}

TEST(Expression, NamesAnyKey) {
  expect_results({{"[a.b.c, a.d.e, x.y, a['d.e'], items[0].k.l]", "[1,2,3,2,8]"},
                  {"[@timestamp, `@timestamp`, `user-agent`, @metadata.`a b`]", "[4,4,5,6]"},
                  {"[body, @body, message, `body`]", R"(["line","line","line",7])"},
                  {"[type, bytes, ip, type(bytes) == int]", R"(["t",9,"i",true])"},
                  {"[1].map(bytes, bytes + .bytes)", "[10]"},
                  {"items.k", "a failure: a list has no fields..."}},
                 R"({"a": {"b": {"c": 1}, "d.e": 2}, "a.b.c": 0, "x.y": 3, "@timestamp": 4, "user-agent": 5,
                     "@metadata": {"a b": 6}, "body": 7, "items": [{"k.l": 8}], "type": "t", "bytes": 9, "ip": "i"})",
                 "line");
  EXPECT_EQ(evaluate("message", R"({"message": "own", "@metadata": {"parsed_body": true}})", "{}"),
            R"("own")");
}

TEST(Expression, RunsMacrosOverListsAndMaps) {
  expect_results({{"[l.all(x, x >= 0), l.exists(x, x > 5), l.exists_one(x, x == 0)]", "[true,false,true]"},
                  {"l.exists(x, 4 / x == 2)", "true"},
                  {"l.all(x, 4 / x > 0)", "a failure: division by zero"},
                  {"l.map(x, x > 0, l.filter(y, y < x))", "[[0],[0,1]]"},
                  {"m.filter(k, m[k] > 1)", R"(["b"])"},
                  {"cel.bind(x, l + [3], x.slice(2, size(x)))", "[2,3]"},
                  {"[m == {'b': 2.0, 'a': 1u}, l == [0, 1], 'a' in m, 3 in l]", "[true,false,true,false]"},
                  {"{l[1]: 1, 1u: 2}", "a failure: a map has the same key twice"}},
                 R"({"l": [0, 1, 2], "m": {"a": 1, "b": 2}})");
}

TEST(Expression, SaysWhereAMistakeIsAndWhatWasMeant) {
  expect_results(
      {{"a > 1 and b", R"(at 6: "and" is not an operator; did you mean &&?)"},
       {"not a", R"(at 0: "not" is not an operator...)"},
       {"a = 1", "at 2: there is no =; did you mean ==?"},
       {"a =~ 'x'", "at 2: there is no =~; write text.matches('regex')"},
       {"a.startswith('x')", R"(at 2: there is no function "startswith"; did you mean "startsWith"?)"},
       {"len(a)", R"(at 0: there is no function "len"; did you mean "size"?)"},
       {"a.exist(x, x)", R"(at 2: there is no function "exist"; did you mean "exists"?)"},
       {"math.flor(a)", R"(at 5: there is no function "math.flor"; did you mean "math.floor"?)"},
       {"abs(a)", R"(at 0: there is no function "abs"; did you mean "math.abs"?)"},
       {"a == True", "at 5: True would be a field; did you mean true?..."},
       {"contains(a, 'x')", "at 0: there is no contains(dyn, string); write string.contains(string)"},
       {"body > 5", "at 5: > cannot compare string with int; convert one with int()..."},
       {"a > now()", "at 2: > cannot compare dyn with timestamp; convert the other with timestamp()..."},
       {"size(a) * 1.5", "at 8: * does not apply to int and double; convert one..."},
       {"'x' in body", "at 4: in does not apply to string and string; to search text..."},
       {"a && size(b)", "at 5: expected true or false..."},
       {"has('a')", "at 4: has() takes a field without quotes..."},
       {R"(a.matches('\d'))", "at 11: unknown escape; write a regex as a raw string..."},
       {"a.matches('(')", "at 10: ..."},
       {"cidr('10.0.0.0/33').containsIP(a)", "at 0: the text is not a range..."},
       {"now().getHours(zone)", "at 15: this must be constant text..."},
       {"a > 1 / 0", "at 6: division by zero"},
       {"a == 'x", "at 5: this text has no closing '"},
       {"(a", R"m(at 2: expected ")", not the end)m"},
       {"9223372036854775808", "at 0: this number is too large for an int..."}});
}

TEST(Expression, WarnsOfNamesThatAreValidButUnlikely) {
  for (const char* source : {"content-length > 5", "bdoy.contains('x')", "l.exists(item, itme.price > 1)"})
    EXPECT_EQ(Expression(source).warnings().size(), 1) << source;
  EXPECT_TRUE(Expression("end - start > `bdoy` && l.exists(x, y)").warnings().empty());
}

TEST(Expression, RefusesTextThatIsTooLongOrTooDeep) {
  for (const std::string& source :
       {repeated("(", 5000), repeated("!", 5000) + "a", "a" + repeated("+a", 5000),
        "a" + repeated(".a", 5000), repeated("a?a:", 3000), repeated("[", 5000)})
    EXPECT_NE(evaluate(source).find("nests more than 64 deep"), std::string::npos) << source.substr(0, 9);
  EXPECT_NE(evaluate(repeated(" ", 20000) + "1").find("longer than 16KiB"), std::string::npos);
  EXPECT_NE(evaluate(repeated("l.all(x, ", 13) + "true" + repeated(")", 13)).find("macros nest"),
            std::string::npos);
  EXPECT_EQ(evaluate(repeated("a == 1 || ", 1000) + "a == 2", R"({"a": 2})"), "true");
}

TEST(Expression, StopsAtItsCostLimit) {
  const std::string costly = "a failure: the expression passed its cost limit";
  const std::string doubled = "[l]" + repeated(".map(x, [x, x])", 40);
  expect_results({{"l.all(a, l.all(b, l.all(c, a + b + c >= 0)))", costly},
                  {"[body]" + repeated(".map(x, x + x)", 40), costly},
                  {doubled + " == " + doubled, costly},
                  {"json.encode(" + doubled + ")", costly},
                  {"body.replace('', body)", costly},
                  {"regex.replace(body, '.', body)", costly},
                  {"l.map(x, body).join()", costly},
                  {"l.exists(x, body.contains('y'))", costly},
                  {"l.all(a, a == 0) && !body.contains('y')", "true"}},
                 R"({"l": [)" + repeated("0,", 999) + "0]}", repeated("x", 100'000));
}

TEST(Expression, IsLightOnlyIfTheEventCannotMakeItSlow) {
  for (const char* source :
       {"status < 400 && path.startsWith('/h')", "level in ['a', 'b']", "double(a.b) * 2.0"})
    EXPECT_TRUE(Expression(source).is_light()) << source;
  for (const char* source :
       {"body.contains('x')", "a.matches('x')", "l.all(x, x)", "a == b", "1 in l", "sha256(a)"})
    EXPECT_FALSE(Expression(source).is_light()) << source;
}

}  // namespace
}  // namespace rollway::expression
