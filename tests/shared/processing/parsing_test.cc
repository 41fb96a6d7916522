#include "tests/shared/processing/rig.h"

namespace rollway::processing {
namespace {

std::string error_of(const std::string& event) { return Json::parse(event)["@error"].text(); }

TEST(RegexFilter, KeepsOrExcludesMatchesInTheBodyOrAField) {
  EXPECT_EQ(Rig(R"({"type": "regex_filter", "regex": "b"})").run({"abc", "x", "={}"}),
            Texts{R"({"message":"abc"})"});
  EXPECT_EQ(Rig(R"({"type": "regex_filter", "regex": "^5", "field": "n", "exclude": true})")
                .run({R"(={"n": 500})", R"(={"n": 200})", "5"}),
            (Texts{R"({"n":200})", R"({"message":"5"})"}));
}

TEST(RegexExtractor, TakesTheFirstMatchAndPassesOverAbsentGroups) {
  const Rig rig(
      R"j({"type": "regex_extractor", "regex": "(\\d)(-)?(x*)(y)?", "fields": ["n.first", "dash", "xs"]})j");
  EXPECT_EQ(rig("a1 2-"), R"({"n":{"first":"1"},"xs":"","message":"a1 2-"})");
  EXPECT_EQ(rig("none"), R"({"message":"none"})");
  EXPECT_EQ(rig.report(), R"([{"step":"interceptors[0]","type":"regex_extractor","unmatched":1}])");
}

TEST(RegexExtractor, OverwritesAFieldWithoutTouchingTheEventsThatSharedIt) {
  const Rig rig(R"j({"type": "static", "fields": {"a": "old", "z": 1}},
                    {"type": "regex_extractor", "regex": "(\\d)(\\d)", "fields": ["b", "a"]})j");
  EXPECT_EQ(rig.run({"12", "x"}),
            (Texts{R"({"a":"2","z":1,"b":"1","message":"12"})", R"({"a":"old","z":1,"message":"x"})"}));
}

TEST(RegexExtractor, UsesGroupNamesAndMayReplaceTheBody) {
  EXPECT_EQ(Rig(R"j({"type": "regex_extractor", "regex": "(\\w) (?<level>\\w+)", "keep_original": false})j")(
                "a INFO"),
            R"({"level":"INFO"})");
  EXPECT_EQ(Rig(R"j({"type": "regex_extractor", "regex": "(\\w+) (.*)", "fields": ["level", "@body"]})j")(
                "INFO a b"),
            R"({"level":"INFO","message":"a b"})");
}

TEST(RegexExtractor, TurnsDatesToMilliseconds) {
  const Rig rig(R"j({"type": "regex_extractor", "regex": "^(.{16})", "fields": "t", "zone": "Asia/Shanghai",
                     "dates": {"t": "yyyy-MM-dd HH:mm"}})j");
  EXPECT_EQ(rig("2024-05-06 15:08"), R"({"t":1714979280000,"message":"2024-05-06 15:08"})");
  EXPECT_EQ(error_of(rig("2024-02-30 15:08")), "regex_extractor: a date is not in its format");
}

TEST(Grok, TriesPatternsInOrderWithTypesAndTheUsersOwn) {
  const Rig rig(R"j({"type": "grok", "keep_original": false, "patterns": {"ID": "#%{INT:[order][id]:int}"},
      "pattern": ["^%{ID} %{NUMBER:sum:float}%{SPACE:gap}(?<pay.by>\\w+)", "^(?:a(?<n>\\d)|b(?<n>\\d)) 100%{1}"]})j");
  EXPECT_EQ(rig("#007 1.50card"), R"({"order":{"id":7},"sum":1.50,"pay":{"by":"card"}})");
  EXPECT_EQ(rig("b2 100%"), R"({"n":"2"})");
  EXPECT_EQ(rig("other"), R"({"@error":"grok: no pattern matches","message":"other"})");
}

TEST(Grok, ReadsApacheAndSyslogLines) {
  const auto read = [](const std::string& name, const std::string& line) {
    return Rig(R"({"type": "grok", "keep_original": false, "pattern": "^%{)" + name + "}$\"}")(line);
  };
  EXPECT_EQ(
      read("COMBINEDAPACHELOG",
           R"(::1 - ann lee [06/May/2024:07:08:09 +0000] "GET /a?b HTTP/1.1" 304 - "-" "x \"y\"")"),
      R"({"clientip":"::1","ident":"-","auth":"ann lee","timestamp":"06/May/2024:07:08:09 +0000","verb":"GET",)"
      R"("request":"/a?b","httpversion":"1.1","response":"304","referrer":"\"-\"","agent":"\"x \\\"y\\\"\""})");
  EXPECT_EQ(read("SYSLOGLINE", "<13>May  6 07:08:09 db-1 postfix/smtpd[42]: lost: it"),
            R"({"priority":"13","timestamp":"May  6 07:08:09","logsource":"db-1","program":"postfix/smtpd",)"
            R"("pid":"42","message":"lost: it"})");
  EXPECT_EQ(
      read("SYSLOG5424LINE", R"(<165>1 2024-05-06T07:08:09Z h app - ID4 [a b="]"][c] hi)"),
      R"({"syslog5424_pri":"165","syslog5424_ver":"1","syslog5424_ts":"2024-05-06T07:08:09Z","syslog5424_host":"h",)"
      R"("syslog5424_app":"app","syslog5424_msgid":"ID4","syslog5424_sd":"[a b=\"]\"][c]","syslog5424_msg":"hi"})");
  EXPECT_EQ(
      read("NGINXERROR", "2024/05/06 07:08:09 [error] 7#8: *9 refused"),
      R"({"timestamp":"2024/05/06 07:08:09","level":"error","pid":7,"tid":8,"connection":9,"message":"refused"})");
}

TEST(ParseJson, MergesIntoTheFieldsOrGoesUnderATarget) {
  const std::string event =
      R"(={"log": {"path": "p", "level": 0}, "message": "{\"log\":{\"level\":1},\"message\":\"hi\"}"})";
  EXPECT_EQ(Rig(R"({"type": "parse_json", "keep_original": false})")(event),
            R"({"log":{"path":"p","level":1},"message":"hi"})");
  EXPECT_EQ(Rig(R"({"type": "parse_json", "keep_original": false, "preserve_existing": true})")(event),
            R"({"log":{"path":"p","level":0},"message":"hi"})");
  EXPECT_EQ(Rig(R"({"type": "parse_json", "keep_original": true})")(R"({"a":1})"),
            R"({"a":1,"message":"{\"a\":1}"})");
  EXPECT_EQ(Rig(R"({"type": "parse_json", "field": "j", "target": "j"})")(R"(={"j": "[1, null]"})"),
            R"({"j":[1,null]})");
}

TEST(ParseJson, KeepsTheTextThatItCannotRead) {
  const Rig rig(R"({"type": "parse_json", "keep_original": false})");
  for (const std::string& text :
       {std::string("42"), std::string(1 << 20, '['), std::string(R"({"n":1e999})")}) {
    const Json event = Json::parse(rig(text));
    EXPECT_TRUE(event["message"].text() == text);
    EXPECT_TRUE(event.has("@error"));
  }
}

TEST(Parsers, TakeABlankLineForNoFailure) {
  const Rig rig(R"({"type": "parse_json", "on_error": "drop"}, {"type": "csv", "fields": ["a", "b"]})");
  EXPECT_EQ(rig.run({"", " "}), (Texts{R"({"message":""})", R"({"message":" "})"}));
}

TEST(Csv, ReadsQuotesAndEmptyValuesAndSkipsItsHeader) {
  const Rig rig(
      R"({"type": "csv", "fields": ["a", "b.c", "d"], "skip_header": true, "keep_original": false})");
  EXPECT_EQ(rig(R"("x,""y""",,5"6)"), R"({"a":"x,\"y\"","b":{"c":""},"d":"5\"6"})");
  EXPECT_EQ(rig("a,b.c,d"), "gone");
  EXPECT_EQ(error_of(rig("1,2")), "csv: the row has fewer values than fields");
  EXPECT_EQ(error_of(rig("1,2,3,")), "csv: the row has more values than fields");
  EXPECT_EQ(error_of(rig("1,2,\"3")), "csv: a quote is not closed");
  EXPECT_EQ(error_of(rig("\"1\"x,2,3")), "csv: text follows a closing quote");
  EXPECT_EQ(Rig(R"({"type": "csv", "fields": ["a", "b"], "separator": "||", "trim": true, "strict": false,
                    "target": "t", "keep_original": false})")(R"( 1 || " 2" ||3)"),
            R"({"t":{"a":"1","b":" 2"}})");
}

TEST(KeyValue, ReadsPairsAmongOtherWords) {
  const Rig rig(R"({"type": "key_value", "keep_original": false})");
  EXPECT_EQ(rig(R"(login user=ann  note="a \"b\"" a.b=c=d empty= =x user='bob')"),
            R"({"user":["ann","bob"],"note":"a \"b\"","a.b":"c=d","empty":""})");
  EXPECT_EQ(rig("no pairs"), R"({"message":"no pairs"})");
  EXPECT_EQ(Rig(R"({"type": "key_value", "pair_separators": ";&", "value_separator": ":", "prefix": "q_",
                    "exclude": "c", "keep_original": false})")(R"(a : x y; b: "2;"&c:3)"),
            R"({"q_a":"x y","q_b":"2;"})");
}

TEST(KeyValue, TellsApostrophesAndProseFromValues) {
  const Rig rig(R"({"type": "key_value", "keep_original": false})");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a=1 town='t-Zand b='x y' c='80s", R"({"a":"1","town":"'t-Zand","b":"x y","c":"'80s"})"},
      {"can't a='it's so' b=2", R"({"a":"it's so","b":"2"})"},
      {R"(code=7 "peer sent code=0" said:"n=1 m=2" 'or code=1' ms=3)", R"({"code":"7","ms":"3"})"},
      {R"("a key"=1 cut="short code=0)", R"({"a key":"1","cut":"short code=0"})"},
      {"k=1 j=0 k=2 k=3", R"({"k":["1","2","3"],"j":"0"})"},
      {R"(e="a\nb\t\u00e9\ud83d\ude00\\n")", R"({"e":"a\nb\té😀\\n"})"},
      {R"(p="C:\temp\new" u="CORP\nina\Work")", R"({"p":"C:\\temp\\new","u":"CORP\\nina\\Work"})"},
  };
  for (const auto& [line, event] : cases) EXPECT_EQ(rig(line), event) << line;
}

TEST(ParseTime, TriesEachFormatInItsZone) {
  const Rig rig(
      R"({"type": "parse_time", "field": "t", "format": ["unix", "dd.MM.yyyy HH:mm"], "zone": "Europe/Prague",
                    "keep_original": false})");
  EXPECT_EQ(rig(R"(={"t": "06.05.2024 09:08"})"), R"({"@timestamp":"2024-05-06T07:08:00.000Z"})");
  EXPECT_EQ(rig(R"(={"t": 1714979289.5})"), R"({"@timestamp":"2024-05-06T07:08:09.500Z"})");
  EXPECT_EQ(rig(R"(={"t": []})"),
            R"({"t":[],"@error":"parse_time: the text is not a time in any of the formats"})");
  EXPECT_EQ(rig("={}"), "{}");
}

TEST(Convert, ChangesTypesWithoutLosingDigits) {
  const auto convert = [](const std::string& type, const std::string& value) {
    const Json event = Json::parse(
        Rig(R"({"type": "convert", "fields": {"v": ")" + type + "\"}}")("={\"v\":" + value + "}"));
    return event.has("@error") ? "failed" : event["v"].dump();
  };
  EXPECT_EQ(
      convert("integer", R"([" +007 ", "-04.9", "-0", "1e3", true, null, "123456789012345678901234567890"])"),
      "[7,-4,0,1000,1,null,123456789012345678901234567890]");
  EXPECT_EQ(convert("float", R"(["0.10", ".5", "-00.5", "5.", "1E-7", 3])"), "[0.10,0.5,-0.5,5,1e-07,3]");
  EXPECT_EQ(convert("boolean", R"(["Yes", "off", 1, false])"), "[true,false,true,false]");
  EXPECT_EQ(convert("string", R"([1.50, true, {"a": 1}])"), R"(["1.50","true","{\"a\":1}"])");
  for (const char* bad :
       {R"("--")", R"("1,5")", R"("nan")", R"("inf")", R"("1e999")", R"("0x1g")", R"("+-1")", "{}"}) {
    EXPECT_EQ(convert("float", bad), "failed") << bad;
  }
  EXPECT_EQ(convert("integer", "1e300"), "failed");
  EXPECT_EQ(convert("boolean", R"("maybe")"), "failed");
}

TEST(Convert, ReadsHexadecimalAndPlaceholdersAndDoesWhatItCan) {
  const Rig rig(R"({"type": "convert", "fields": {"a": "integer", "b": "integer", "c": "float"}})");
  EXPECT_EQ(rig(R"(={"a": "0xFFffFFffFFffFFff", "b": "-", "c": "-0X1a"})"),
            R"({"a":18446744073709551615,"b":null,"c":-26})");
  EXPECT_EQ(rig(R"(={"a": "n/a", "b": "", "c": "2"})"),
            R"({"a":"n/a","b":null,"c":2,"@error":"convert: a value is not a number"})");
}

const std::string kCsvLookup = R"({"type": "lookup", "field": "code", "target": "t", "file": "a.csv")";

TEST(Lookup, ReadsTheTablesOfSpreadsheets) {
  for (const std::string table :
       {"200;OK\r\n404;Not, found\r\n", "200.0;OK\n404.0;Not, found", "200\tOK\r404\tNot, found\r",
        "sep=;\n200;OK;;\n;;;\n404;Not, found;;", "Code,Meaning\n404,\"Not, found\"",
        "200,\"two\nlines\"\n404,\"Not, found\","}) {
    EXPECT_EQ(Rig(kCsvLookup + "}", "", table).run({R"(={"code": 404})", R"(={"code": "Code"})"}),
              (Texts{R"({"code":404,"t":"Not, found"})", R"({"code":"Code"})"}))
        << table;
  }
  EXPECT_EQ(Rig(kCsvLookup + R"(, "header": false})", "", "code,x")(R"(={"code": "code"})"),
            R"({"code":"code","t":"x"})");
  EXPECT_EQ(Rig(kCsvLookup + R"(, "header": true})", "", "a,x\nb,y")(R"(={"code": "a"})"), R"({"code":"a"})");
}

TEST(Lookup, SaysWhatItFoundInATableThatItCannotRead) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"Our codes,\ncode,meaning\n1,a\n", R"(line 2: "code,meaning" looks like the header)"},
      {"Bedeutung,Code\nOK,200\n", "put the keys first"},
      {"1,a\n2,b,c\n", R"(line 2: found 3 columns in "2,b,c")"},
      {"1;a\n2;b\n3,c\n", R"(line 3: found 1 column in "3,c")"},
      {"1,a\n2,caf\xE9\n", "line 2: this is not UTF-8"},
      {"1;2,5\n", R"(start the file with the line "sep=," or "sep=;")"},
      {"Nummer,Bedeutung\n1,a\n", R"(set "header" to true or false)"},
  };
  for (const auto& [table, cause] : cases) {
    const std::string error = build_error(kCsvLookup + "}", table);
    EXPECT_NE(error.find(cause), std::string::npos) << error;
  }
}

TEST(Lookup, TranslatesByATableOrAFileAsPeopleSaveIt) {
  const std::string event = R"(={"code": 404})";
  EXPECT_EQ(Rig(R"({"type": "lookup", "field": "code", "table": {"404": {"ok": false}}})")(event),
            R"({"code":{"ok":false}})");
  EXPECT_EQ(Rig(R"({"type": "lookup", "field": "code", "table": {"1": 2}})")(event), R"({"code":404})");
  const std::string step = R"({"type": "lookup", "field": "code", "target": "t", "default": "?", "file": )";
  const Rig csv(step + R"("a.CSV"})", "",
                "\xEF\xBB\xBF"
                "404, \"Not, found\"\r\n\r\n200,OK");
  EXPECT_EQ(csv(event), R"({"code":404,"t":"Not, found"})");
  EXPECT_EQ(csv("={}"), R"({"t":"?"})");
  EXPECT_EQ(Rig(step + R"("a.json"})", "", R"({"404": 1, /* note */})")(event), R"({"code":404,"t":1})");
}

TEST(Validation, NamesTheMistakeAndItsFix) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {R"j({"type": "regex_extractor", "regex": "(a)", "fields": ["a", "b"]})j", "the regex has 1 group"},
      {R"j({"type": "regex_extractor", "regex": "(a)"})j", R"(add "fields")"},
      {R"j({"type": "regex_extractor", "regex": "(a)", "fields": "time", "dates": {"tiem": "unix"}})j",
       R"(did you mean "time")"},
      {R"({"type": "grok", "pattern": "%{LOGLEVL:l}"})", R"(did you mean "LOGLEVEL")"},
      {R"({"type": "grok", "pattern": "%{INT:n:number}"})", "use int, float"},
      {R"({"type": "grok", "pattern": "%{INT:n} ("})",
       R"(bad pattern "%{INT:n} (": missing closing parenthesis)"},
      {R"({"type": "search_replace", "regex": "a", "replacement": "$1"})", "there is no group 1"},
      {R"({"type": "search_replace", "regex": "a", "replacement": "5 $"})", "write $$ for the character"},
      {R"({"type": "parse_time", "format": "yyyy-MM-ddTHH"})", R"(unknown part "T")"},
      {R"({"type": "parse_time", "zone": "Paris"})", R"(write one as "Europe/Paris")"},
      {R"({"type": "csv", "fields": "a", "separator": ""})", "this is empty"},
      {R"({"type": "lookup"})", R"(add "table" or "file")"},
      {R"({"type": "plugin", "name": "../x"})", "not a path"},
      {R"({"type": "if", "when": {"exists": true}, "else": {"type": "plugin", "name": "x"}})",
       "interceptors[0].else[0].name: "},
  };
  for (const auto& [step, fix] : cases)
    EXPECT_NE(build_error(step).find(fix), std::string::npos) << build_error(step);
}

}  // namespace
}  // namespace rollway::processing
