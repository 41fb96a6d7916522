#include "shared/base/error.h"
#include "shared/base/text.h"
#include "tests/shared/deserializers/feed.h"

namespace rollway::deserializers {
namespace {

void expect_records(const std::string& preset, const Records& records) {
  const std::string options = R"("multiline": {"preset": ")" + preset + "\"}";
  const std::string file = join(records, "\n") + "\n";
  EXPECT_EQ(records_of(options, file), records) << preset;
  EXPECT_EQ(records_of(options, replace_all(file, "\n", "\r\n")), records) << preset;
  Feed feed(options);
  for (const std::string& line : split(join(records, "\n"), '\n')) feed.append(line + "\n").restart();
  EXPECT_EQ(feed.finish(), records) << preset;
}

void expect_whole(const std::string& language, const Records& records) {
  expect_records(language, records);
  expect_records("auto", records);
}

TEST(Presets, JavaTracesStayWithTheirEntries) {
  expect_whole(
      "java",
      {
          "2024-05-06 07:08:09 INFO started",
          ("2024-05-06 07:08:10 ERROR order failed\n\n"
           "com.shop.OrderException: query failed:\nSELECT *\nFROM orders\n"
           "\tat com.shop.Orders.load(Orders.java:12) ~[shop.jar:1.0]\n"
           "\tSuppressed: java.io.IOException: closed\n\t\tat com.shop.Pool.close(Pool.java:3)\n"
           "Caused by: java.lang.NullPointerException\n    at com.shop.Row.get(Row.java:8)\n\t... 12 common "
           "frames omitted\n"),
          "plain words",
          ("[main] WARN retrying\ncom.shop.Backoff$Exhausted: after 3\n\tat "
           "com.shop.Backoff.next(Backoff.java:1)"),
          "java.lang.IllegalStateException: printed alone\n\tat A.b(A.java:1)",
          "Exception in thread \"main\" java.lang.OutOfMemoryError: Java heap space\n\tat A.main(A.java:2)",
          "WARN no frames\njava.net.SocketTimeoutException: timeout",
          "INFO on",
          "com.shop.Orders started",
      });
}

TEST(Presets, PythonTracesKeepTheirLastLineAndTheirChain) {
  expect_whole(
      "python",
      {
          "INFO:root:started",
          "ERROR:root:failed\nTraceback (most recent call last):\n  File \"a.py\", line 2, in f\n    d[k]\n  "
          "  ~^^^\n"
          "KeyError: 'k'\n\nDuring handling of the above exception, another exception occurred:\n\n"
          "Traceback (most recent call last):\n  File \"a.py\", line 4, in <module>\nshop.errors.Missing: no "
          "k\nDETAIL: none",
          "Traceback (most recent call last):\n  File \"b.py\", line 1, in <module>\nKeyboardInterrupt",
          "done: 3",
          "2024-05-06 07:08:09,123 INFO on",
      });
}

TEST(Presets, GoPanicsKeepAllTheirGoroutines) {
  expect_whole("go",
               {
                   "2024/05/06 07:08:09 started",
                   ("panic: runtime error: invalid memory address or nil pointer dereference\n"
                    "[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x45]\n\n"
                    "goroutine 1 [running]:\nmain.(*Shop).order(0x0, {0x1, 0x2})\n\t/src/main.go:12 +0x1d\n"
                    "panic({0x4a, 0x4b})\n\t/go/src/runtime/panic.go:9 +0x1\n\n"
                    "goroutine 7 [chan receive]:\nexample.com/shop/pool.run[...](...)\n\t/src/pool.go:3\n"
                    "created by main.main in goroutine 1\n\t/src/main.go:5 +0x2\nexit status 2"),
                   ("2024/05/06 07:08:10 http: panic serving 127.0.0.1:9: boom\ngoroutine 9 [running]:\n"
                    "net/http.(*conn).serve.func1()\n\t/go/src/net/http/server.go:1 +0x3"),
                   ("fatal error: all goroutines are asleep - deadlock!\n\ngoroutine 1 [select (no "
                    "cases)]:\nmain.main()\n\t/m.go:1"),
                   "listening",
               });
}

TEST(Presets, DotnetTracesKeepTheirInnerExceptions) {
  expect_whole("dotnet",
               {
                   "info: Shop.Orders[0]\n      started",
                   "2024-05-06 07:08:09 [ERR] failed\nSystem.InvalidOperationException: outer\n"
                   " ---> System.Net.Sockets.SocketException (111): refused\n   at Shop.Pool.Open()\n"
                   "   --- End of inner exception stack trace ---\n   at Shop.Orders.Load() in "
                   "/src/Orders.cs:line 12\n"
                   "--- End of stack trace from previous location ---\n   at Program.Main()",
                   "Unhandled exception. System.Exception: two\nlines\n   at Program.Main()",
                   "stopped",
               });
}

TEST(Presets, AMessageOfSeveralLinesStaysInItsTrace) {
  const std::string entry = "2024-05-06 07:08:09 ERROR failed\n";
  const std::string frame = "\n\tat a.B.c(B.java:1)";
  expect_whole(
      "java",
      {
          entry + "a.RestException: 409\n{\"why\":\"sold out\"}\n[more]\nERROR: none left" + frame,
          entry + "a.WiringException: faults:\n\n1) no pool\n  at a.M.f(M.java:2)\n\n1 error" + frame,
          entry + "update stock\n  set n = 0\n\n42 rows\njava.sql.SQLException: locked" + frame,
          entry + "a.BException: x" + frame + "\n\tSuppressed: a.Assembly: \n" +
              "Error has been observed at the following site(s):\n\t*__map\nOriginal Stack Trace:" + frame,
          "[2024-05-06 07:08:09] failed\nselect 1\na.BException: x" + frame,
          "May 06, 2024 7:08:09 AM a.B c\nSEVERE: failed\na.BException: x" + frame,
      });
  expect_whole("dotnet", {entry + "System.Exception: bad reply\n<html>\n404\n   at A.B()", "done"});
  expect_whole(
      "go", {"panic: bad reply\n{\"a\": 1}\n2 left\n\ngoroutine 1 [running]:\nmain.main()\n\t/m.go:1", "up"});
  const std::string trace = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n";
  expect_whole("python", {
                             trace + "ValueError: one\ntwo\n\nDuring handling of the above exception:\n\n" +
                                 trace + "AssertionError: \nArrays differ",
                             entry + trace + "shop.Invalid: 2 faults\nprice\n  not a number\n[1, 2]",
                             "ERROR:root:failed\n" + trace + "KeyError: one\ntwo",
                             "INFO:root:on",
                         });
}

TEST(Presets, LinesThatNoTraceClaimsStayRecordsOfTheirOwn) {
  expect_whole("java", {"2024-05-06 07:08:09 INFO up", "printed\n  and indented", "{\"a\": 1}",
                        "2024-05-06 07:08:10 WARN slow\na.TimeoutException: 5s", "INFO on",
                        "ERROR failed\na.BException: x\n\tat a.B.c(B.java:1)", "last"});
  Records many(1000, "printed");
  many.front() = "2024-05-06 07:08:09 INFO up";
  expect_whole("java", many);

  Feed feed(R"("multiline": {"preset": "java", "timeout": "1s"})");
  EXPECT_EQ(feed.append("INFO up\none\ntwo\n").wait(1s).records, (Records{"INFO up", "one", "two"}));
  EXPECT_EQ(feed.reader->checkpoint().offset, feed.file.size());
}

TEST(Presets, ColoursAndTrailingSpacesChangeNothing) {
  expect_whole("python",
               {"\x1b[32m2024-05-06 07:08:09\x1b[0m failed\n\x1b[31mTraceback (most recent call last):\n"
                "  File \"a.py\"\n\x1b[1;35mKeyError\x1b[0m: one\ntwo",
                "\x1b[32m2024-05-06 07:08:10\x1b[0m on"});
  expect_whole("node", {"Error: x \n\x1b[90m    at f (node:a:1:2)\x1b[39m { \n  code: 1 \n} ", "on "});
  expect_whole("php", {"PHP Fatal error:  x \nStack trace: \n#0 {main} ", "on "});
}

TEST(Presets, NodeErrorsKeepTheirSourceAndProperties) {
  expect_whole("node",
               {
                   "listening",
                   "Error: no module\nRequire stack:\n- /srv/a.js\n    at load (node:m:1:2) {\n  code: 7\n}",
                   "Error: only words",
                   "retrying",
                   "TypeError [ERR_X]: bad\n    at f (/srv/a.js:1:2)",
                   "/srv/a.js:3\nthrow e;\n^\n\nRangeError: far\n    at g (/srv/a.js:3:1)\n\nNode.js v20.1.0",
                   "listening",
               });
}

TEST(Presets, RubyErrorsKeepTheirFramesAndCauses) {
  expect_whole("ruby",
               {
                   "booting",
                   "a.rb:2:in 'Cart#pay': no funds (Declined)\nask the bank\n\tfrom a.rb:7:in '<main>'",
                   ("a.rb:4:in `rescue in pay': gave up (RuntimeError)\n\tfrom a.rb:1:in `pay'\n"
                    "a.rb:2:in `pay': closed (IOError)\n\tfrom a.rb:7:in `<main>'"),
                   ("F, [2024-05-06T07:08:09.1 #7] FATAL -- :\nNoMethodError (no `x' for nil):\n\n"
                    "app/cart.rb:3:in `pay'\nrack (3.0.1) lib/rack.rb:9:in `call'"),
                   "booting",
               });
}

TEST(Presets, PhpErrorsKeepTheirTracesAndChains) {
  const std::string time = "[06-May-2024 07:08:09 UTC] ";
  expect_whole(
      "php", {
                 time + "PHP Fatal error:  Uncaught A: one\ntwo in /a.php:1\nStack trace:\n#0 {main}\n\n" +
                     "Next Shop\\B: three in /a.php:2\nStack trace:\n#0 /a.php(9): f()\n#1 {main}\n  thrown",
                 time + "PHP Warning:  no key\n" + time + "PHP Stack trace:\n" + time + "PHP   1. {main}()",
                 "[2024-05-06 07:08:09] app.ERROR: x {\"exception\":\"A\n[stacktrace]\n#0 {main}\n\"} ",
                 "PHP Notice:  alone",
                 "done",
             });
}

TEST(Presets, RustPanicsKeepTheirMessagesAndBacktraces) {
  expect_whole(
      "rust",
      {
          "starting",
          ("thread 'main' panicked at src/a.rs:1:2:\n3 of 4 failed\nsee above\n"
           "stack backtrace:\n   0: a::b\n             at ./src/a.rs:1:2\nnote: Some details are omitted"),
          "thread 'pool' (12) panicked at src/a.rs:1:2:\nassertion failed\n  left: 1\n right: 2",
          "going on",
          "thread 'old' panicked at 'no', src/a.rs:1:2\nnote: run with `RUST_BACKTRACE=1`",
          "Error: no config\n\nCaused by:\n    not found",
          "stopped",
      });
}

TEST(Presets, ASlowQueryBeginsAtItsTimeOrElseItsUser) {
  const std::string query = "# User@Host: a[a] @ h []\n# Query_time: 3\nselect '\n2024-05-06 07:08:09\n\n';";
  const std::string banner =
      "mysqld, Version: 8.0.1 (Source). started with:\nTcp port: 3306\nTime  Id Command";
  expect_records("mysql_slow", {banner, "# Time: 2024-05-06T07:08:09Z\n" + query, query, query, banner,
                                "# Time: 240506  7:08:09\n" + query});
}

TEST(Presets, ACsvRowEndsOutsideQuotesAndDoesNotWait) {
  expect_records("csv", {"a,b", "1,\"two\n\n2024-05-06 07:08:09,\"\"x\"\"\n\",\"and\nthree\"",
                         " 5\" disk,\"\"", "\"a\nb\";\"c\"\"\nd\"", "x\t\"y\nz\""});
  EXPECT_EQ(Feed(R"("multiline": {"preset": "csv"})").append("1,\"a\nb\"\n").records, Records{"1,\"a\nb\""});
  EXPECT_EQ(
      records_of(R"("multiline": {"preset": "csv", "max_lines": 2})", "1,\"a\nb\nc\",\"d\"\n2,e\n3,f\n"),
      (Records{"1,\"a\nb", "c\",\"d\"", "2,e", "3,f"}));
}

TEST(Patterns, FilebeatsFourFormsJoinAsTheyDoThere) {
  const auto joined = [](bool negate, const char* match) {
    return records_of(
        fmt::format(R"("multiline": {{"pattern": "^b", "negate": {}, "match": "{}"}})", negate, match),
        "a\nb\nb\nc\nb\nd\n");
  };
  EXPECT_EQ(joined(false, "after"), (Records{"a\nb\nb", "c\nb", "d"}));
  EXPECT_EQ(joined(false, "before"), (Records{"a", "b\nb\nc", "b\nd"}));
  EXPECT_EQ(joined(true, "after"), (Records{"a", "b", "b\nc", "b\nd"}));
  EXPECT_EQ(joined(true, "before"), (Records{"a\nb", "b", "c\nb", "d"}));
}

TEST(Patterns, FlushPatternEndsARecordWithoutAWait) {
  Feed feed(R"("multiline": {"start": "^<a", "flush_pattern": "</a>"})");
  EXPECT_EQ(feed.append("<a>\n x\n</a>\n").records, Records{"<a>\n x\n</a>"});
}

TEST(Limits, RecordThatIsTooLongGoesOnInAnotherAndLosesNothing) {
  Feed lines(R"("multiline": {"start": "^E", "max_lines": 2}, "flags_field": "f")");
  EXPECT_EQ(lines.append("E\n1\n2\nE\n3\n").finish(), (Records{"E\n1", "2", "E\n3"}));
  EXPECT_EQ(lines.fields, (Records{R"({"f":["split"]})", "{}", "{}"}));
  EXPECT_EQ(records_of(R"("multiline": {"start": "^E"}, "max_record": "7B")", "E12\n456\n8\n"),
            (Records{"E12\n456", "8"}));
}

TEST(Limits, TimeoutRunsFromTheLastLine) {
  Feed feed(R"("multiline": {"start": "^E", "timeout": "1s"})");
  EXPECT_EQ(feed.append("E\n").wait(900ms).append("1\n").wait(900ms).records, Records{});
  EXPECT_EQ(feed.wait(100ms).records, Records{"E\n1"});
}

}  // namespace
}  // namespace rollway::deserializers
