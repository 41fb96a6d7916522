#include "shared/base/error.h"
#include "shared/base/text.h"
#include "tests/shared/reading/feed.h"

namespace rollway {
namespace {

void expect_whole(const std::string& preset, const Records& records) {
  const std::string options = R"("multiline": {"preset": ")" + preset + "\"}";
  const std::string file = join(records, "\n") + "\n";
  EXPECT_EQ(records_of(options, file), records);
  EXPECT_EQ(records_of(options, replace_all(file, "\n", "\r\n")), records);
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
}  // namespace rollway
