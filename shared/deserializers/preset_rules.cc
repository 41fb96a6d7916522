#include "shared/deserializers/preset_rules.h"

#include <array>
#include <string>
#include <utility>

namespace rollway::deserializers::preset {
namespace {

using enum Preset::Relation;
using Rules = std::vector<Preset::Rule>;

constexpr uint32_t kAnywhere = ~uint32_t{0};
constexpr uint32_t kBeforeFrames = kText | kMessage | kPossibleMessage;

Rules java_rules() {
  const text::Regex exception(
      R"(^(?:[\w$]++\.)++[\w$]*(?:Exception|Error|Throwable|Failure|Fault)[\w$]*+(?::| *$))");
  return {
      // Jackson's message gives a position in the form of a frame.
      {kMessage | kPossibleMessage, text::Regex(R"(^ at \[Source)"), kJoins, kMessage},
      {kBeforeFrames, text::Regex(R"(^\s+at )"), kJoins, kFrames},
      {kAnywhere, text::Regex(R"(^(?:Caused by|Wrapped by|\s*Suppressed): )"), kJoins, kMessage},
      {kAnywhere, text::Regex(R"(^(?:\.\.\. \d+ |at [\w$./<>]+\())"), kJoins, kFrames},
      {kAnywhere, text::Regex(R"(^Exception in thread ")"), kBegins, kMessage},
      {kText | kMessage, exception, kJoins, kMessage},
      {kAnywhere, exception, kBegins, kMessage},
      {kText, text::Regex(R"(^(?:[a-z_][\w$]*+\.){2,}+[A-Z][\w$]*+(?:: | *$))"), kJoins, kMessage},
      {kPossibleMessage, text::Regex(R"(^(?:[a-z_][\w$]*+\.){2,}+[A-Z][\w$]*+: )"), kBegins, kMessage},
      // Reactor's and Guice's messages have frames of their own, and then go on.
      {kMessage | kPossibleMessage | kFrames,
       text::Regex(R"(^(?:Error has been observed at the|Original Stack Trace:|Assembly trace from ))"),
       kJoins, kMessage},
      {kFrames, text::Regex(R"(^\d+(?:\) | errors? *$))"), kUnsure, kPossibleMessage},
  };
}

Rules dotnet_rules() {
  const text::Regex exception(R"(^(?:\w++\.)*+\w*Exception(?:`\d\S*)?(?: \([^)]*\))?(?::| *$))");
  return {
      {kBeforeFrames, text::Regex(R"(^\s+at )"), kJoins, kFrames},
      {kAnywhere, text::Regex(R"(^\s*---> )"), kJoins, kMessage},
      {kAnywhere, text::Regex(R"(^(?:--- End of |<---|Server stack trace:|Exception rethrown at ))"), kJoins,
       kFrames},
      {kAnywhere, text::Regex(R"(^Unhandled [Ee]xception[.:])"), kBegins, kMessage},
      {kText | kMessage, exception, kJoins, kMessage},
      {kAnywhere, exception, kBegins, kMessage},
  };
}

Rules python_rules() {
  constexpr uint32_t kAfterFrames = kPythonMessage | kPythonLongMessage | kPythonEnd;
  const text::Regex traceback(R"(^(?:Traceback|Stack) \(most recent call last\):)");
  const std::string name = R"(^(?!(?:DEBUG|INFO|WARNING|ERROR|CRITICAL)\b)[A-Za-z_][\w.<>]*+)";
  return {
      {kText | kPythonChain, traceback, kJoins, kPythonFrames},
      {kAnywhere, traceback, kBegins, kPythonFrames},
      {kAnywhere, text::Regex(R"(^(?:During handling of the above|The above exception was the direct))"),
       kJoins, kPythonChain},
      {kText, text::Regex(R"(^  File ")"), kJoins, kPythonFrames},
      // A process pool quotes the worker's traceback.
      {kText, text::Regex(R"(^[\w.]+RemoteTraceback: )"), kJoins, kPythonMessage},
      {kAfterFrames, text::Regex(R"(^""" *$)"), kJoins, kPythonChain},
      {kPythonFrames | kPythonChain, text::Regex(name + R"((?:: .*)?: *$)"), kJoins, kPythonLongMessage},
      {kPythonFrames | kPythonChain, text::Regex(name + ": "), kJoins, kPythonMessage},
      {kPythonFrames | kPythonChain, text::Regex(name + " *$"), kJoins, kPythonEnd},
      {kAfterFrames,
       text::Regex(R"(^(?:(?:DETAIL|HINT|CONTEXT|LINE \d+):|\[(?:SQL|parameters): |\(Background on ))"),
       kJoins, kSame},
      // Pydantic lists each field, and under it the reason.
      {kPythonMessage, text::Regex(R"(^  \S.*[\[(]type=)"), kJoins, kSame},
  };
}

Rules go_rules() {
  constexpr uint32_t kInPanic = kGoMessage | kGoFrames;
  const text::Regex panic(R"(^(?:panic|fatal error|runtime|SIG[A-Z]+): )");
  return {
      {kGoMessage, panic, kJoins, kGoMessage},
      {kAnywhere, panic, kBegins, kGoMessage},
      {kAnywhere, text::Regex(R"(^(?:goroutine \d+ .*\]: *$|runtime stack:))"), kJoins, kGoFrames},
      {kInPanic, text::Regex(R"(^(?:\[signal |PC=|created by |exit status \d|\.\.\..* elided))"), kJoins,
       kGoFrames},
      {kText | kInPanic, text::Regex(R"(^(?:panic|[\w./%-]+\.[\w.()*\[\]-]+)\(.*\) *$)"), kJoins, kGoFrames},
      {kGoFrames, text::Regex(R"(^(?:r\w+|[cfg]s) +0x)"), kJoins, kGoFrames},
      {kText | kInPanic, text::Regex(R"(^(?:main|runtime|testing|[\w.-]+(?:/[\w.-]+)+)\.[\w.()*\[\]]+ *$)"),
       kJoins, kGoFrames},
  };
}

Rules node_rules() {
  const text::Regex error(
      R"(^(?:Uncaught |\(node:\d+\) (?:\[\w+\] )?)?\[?(?:[A-Z]\w*)?(?:Error|Exception|Warning))"
      R"((?: \[\w+\])?(?::| *$))");
  return {
      {kBeforeFrames | kNodeSource, text::Regex(R"(^\s+at )"), kJoins, kFrames},
      // An uncaught error comes after its file, its line of source and a caret.
      {kAnywhere,
       text::Regex(R"(^(?:/|file://|node:|internal/|[A-Za-z]:\\|\[eval\]|\w+\.js\b)[^:]*+:\d+ *$)"), kBegins,
       kNodeSource},
      {kNodeSource, text::Regex(R"(^\s*\^+ *$)"), kJoins, kSame},
      {kNodeSource, error, kJoins, kPossibleMessage},
      {kAnywhere & ~(kMessage | kPhpMessage | kPythonLongMessage), error, kBegins, kPossibleMessage},
      // The end of an error's properties.
      {kBeforeFrames | kFrames | kNodeSource, text::Regex(R"(^[}\]] *$)"), kJoins, kSame},
      {kAnywhere, text::Regex(R"(^(?:Node\.js v\d|Emitted 'error' event |\(Use `node --trace-))"), kJoins,
       kFrames},
  };
}

Rules ruby_rules() {
  constexpr uint32_t kInTrace = kRubyMessage | kRubyFrames | kRubyRescue;
  const std::string frame = R"(:\d+:in [`'])";
  const text::Regex heading(R"(^[^\s\[{][^\s]*?)" + frame + "[^']*': ");
  const text::Regex rescue_heading(R"(^\S+?)" + frame + "rescue in [^']*': ");
  return {
      // An error that was raised in a rescue clause is followed by its cause.
      {kRubyRescue, rescue_heading, kJoins, kRubyRescue},
      {kRubyRescue, heading, kJoins, kRubyMessage},
      {kAnywhere, rescue_heading, kBegins, kRubyRescue},
      {kAnywhere, heading, kBegins, kRubyMessage},
      {kRubyRescue, text::Regex(R"(^\s+from \S.*:\d+)"), kJoins, kSame},
      {kAnywhere, text::Regex(R"(^\s+from \S.*)" + frame + "rescue in "), kJoins, kRubyRescue},
      {kAnywhere, text::Regex(R"(^\s+from \S.*:\d+)"), kJoins, kRubyFrames},
      // Loggers and Rails write frames without indentation, after a request's tags or a gem's name.
      {kAnywhere, text::Regex(R"(^\s*(?:\[[\w-]+\] )*(?:\S+ \(\S+\) )?\S+?)" + frame + "[^']*' *$"), kJoins,
       kRubyFrames},
      {kText, text::Regex(R"(^(?:\[[\w-]+\] )*[A-Z]\w*+(?:::\w++)*+ \(.*\): *$)"), kJoins, kRubyMessage},
      {kAnywhere, text::Regex(R"(^[A-Z]\w*(?:(?:::\w+)+|Error) \()"), kBegins, kRubyMessage},
      {kInTrace, text::Regex(R"(^(?:Did you mean\?|Caused by:|Causes:))"), kJoins, kRubyMessage},
  };
}

Rules php_rules() {
  // PHP's own log puts a time before some lines of a trace.
  const std::string start = R"(^(?:\[[^\]]*+\] )?)";
  return {
      {kAnywhere, text::Regex(start + R"((?:PHP )?Stack trace: *$|^\[stacktrace\] *$)"), kJoins, kPhpFrames},
      {kPhpFrames, text::Regex(start + R"(PHP +\d+\. |^#\d+ |^"\}(?: \[\])* *$)"), kJoins, kPhpFrames},
      {kText | kPhpMessage, text::Regex(R"(^#0 (?:\S+\(\d+\): |\{main\}|\[internal))"), kJoins, kPhpFrames},
      {kPhpFrames, text::Regex(R"(^(?:Next [\w\\]+(?::| in )|\[previous exception\] ))"), kJoins,
       kPhpMessage},
      {kAnywhere,
       text::Regex(start + R"((?:PHP (?:Warning|Notice|Deprecated)|(?:PHP )?(?:Fatal|Parse) error): )"),
       kBegins, kPhpMessage},
  };
}

Rules rust_rules() {
  constexpr uint32_t kInPanic = kRustHeading | kRustMessage | kRustFrames;
  const std::string thread = R"(^thread '.*?' (?:\(\d+\) )?)";
  return {
      // Since Rust 1.73 the message starts on the next line.
      {kAnywhere, text::Regex(thread + R"(panicked at .*:\d+: *$)"), kBegins, kRustHeading},
      {kAnywhere, text::Regex(thread + "(?:panicked at|has overflowed) "), kBegins, kRustMessage},
      {kAnywhere, text::Regex(R"(^(?:[Ss]tack backtrace: *$|note: (?:run with `RUST_|Some details are)))"),
       kJoins, kRustFrames},
      {kInPanic, text::Regex(R"(^fatal runtime error: |^thread caused non-unwinding |', \S+:\d+:\d+ *$)"),
       kJoins, kRustFrames},
      {kRustHeading, text::Regex("^"), kJoins, kRustMessage},
      // An error that main() returns, and its chain.
      {kText | kRustFrames, text::Regex("^Error: "), kBegins, kPossibleMessage},
      {kAnywhere, text::Regex("^Caused by: *$"), kJoins, kRustFrames},
  };
}

// The server leaves out "# Time:" for a second query in the same second.
Rules slow_log_rules() {
  const text::Regex user("^# User@Host: ");
  return {
      {kAnywhere, text::Regex(R"(^# Time: \d)"), kBegins, kSlowLogTime},
      {kSlowLogTime, user, kJoins, kText},
      {kAnywhere, user, kBegins, kText},
      {kAnywhere, text::Regex(R"(^\S.*, Version: .* started with: *$)"), kBegins, kText},
  };
}

}  // namespace

Rules rules_of(std::string_view name) {
  // For `auto` the order counts: Python's last line looks like Java's first, and Java's like that of Node.js.
  constexpr auto kLanguages = std::to_array<std::pair<std::string_view, Rules (*)()>>({
      {"python", python_rules},
      {"rust", rust_rules},
      {"php", php_rules},
      {"ruby", ruby_rules},
      {"java", java_rules},
      {"dotnet", dotnet_rules},
      {"node", node_rules},
      {"go", go_rules},
  });
  if (name == "mysql_slow") return slow_log_rules();
  Rules rules;
  for (const auto& [language, make] : kLanguages) {
    if (name != language && name != "auto") continue;
    for (Preset::Rule& rule : make()) rules.push_back(std::move(rule));
  }
  return rules;
}

}  // namespace rollway::deserializers::preset
