#include <array>
#include <string>
#include <utility>

#include "shared/deserializers/preset.h"

namespace rollway::deserializers::preset {
namespace {

using enum Preset::Relation;
using text::Regex;
using Rules = std::vector<Preset::Rule>;

constexpr uint32_t kAnywhere = ~uint32_t{0};
constexpr uint32_t kBeforeFrames = kText | kMessage | kPossibleMessage;

Rules java_rules() {
  const Regex exception(
      R"(^(?:[\w$]++\.)++[\w$]*(?:Exception|Error|Throwable|Failure|Fault)[\w$]*+(?::| *$))");
  return {
      // Jackson's message gives a position in the form of a frame.
      {kMessage | kPossibleMessage, Regex(R"(^ at \[Source)"), kJoins, kMessage},
      {kBeforeFrames, Regex(R"(^\s+at )"), kJoins, kFrames},
      {kAnywhere, Regex(R"(^(?:Caused by|Wrapped by|\s*Suppressed): )"), kJoins, kMessage},
      {kAnywhere, Regex(R"(^(?:\.\.\. \d+ |at [\w$./<>]+\())"), kJoins, kFrames},
      {kAnywhere, Regex(R"(^Exception in thread ")"), kBegins, kMessage},
      {kText | kMessage, exception, kJoins, kMessage},
      {kAnywhere, exception, kBegins, kMessage},
      {kText, Regex(R"(^(?:[a-z_][\w$]*+\.){2,}+[A-Z][\w$]*+(?:: | *$))"), kJoins, kMessage},
      {kPossibleMessage, Regex(R"(^(?:[a-z_][\w$]*+\.){2,}+[A-Z][\w$]*+: )"), kBegins, kMessage},
      // Reactor's and Guice's messages have frames of their own, and then go on.
      {kMessage | kPossibleMessage | kFrames,
       Regex(R"(^(?:Error has been observed at the|Original Stack Trace:|Assembly trace from ))"), kJoins,
       kMessage},
      {kFrames, Regex(R"(^\d+(?:\) | errors? *$))"), kUnsure, kPossibleMessage},
  };
}

Rules dotnet_rules() {
  const Regex exception(R"(^(?:\w++\.)*+\w*Exception(?:`\d\S*)?(?: \([^)]*\))?(?::| *$))");
  return {
      {kBeforeFrames, Regex(R"(^\s+at )"), kJoins, kFrames},
      {kAnywhere, Regex(R"(^\s*---> )"), kJoins, kMessage},
      {kAnywhere, Regex(R"(^(?:--- End of |<---|Server stack trace:|Exception rethrown at ))"), kJoins,
       kFrames},
      {kAnywhere, Regex(R"(^Unhandled [Ee]xception[.:])"), kBegins, kMessage},
      {kText | kMessage, exception, kJoins, kMessage},
      {kAnywhere, exception, kBegins, kMessage},
  };
}

Rules python_rules() {
  constexpr uint32_t kAfterFrames = kPythonMessage | kPythonLongMessage | kPythonEnd;
  const Regex traceback(R"(^(?:Traceback|Stack) \(most recent call last\):)");
  const std::string name = R"(^(?!(?:DEBUG|INFO|WARNING|ERROR|CRITICAL)\b)[A-Za-z_][\w.<>]*+)";
  return {
      {kText | kPythonChain, traceback, kJoins, kPythonFrames},
      {kAnywhere, traceback, kBegins, kPythonFrames},
      {kAnywhere, Regex(R"(^(?:During handling of the above|The above exception was the direct))"), kJoins,
       kPythonChain},
      {kText, Regex(R"(^  File ")"), kJoins, kPythonFrames},
      // A process pool quotes the worker's traceback.
      {kText, Regex(R"(^[\w.]+RemoteTraceback: )"), kJoins, kPythonMessage},
      {kAfterFrames, Regex(R"(^""" *$)"), kJoins, kPythonChain},
      {kPythonFrames | kPythonChain, Regex(name + R"((?:: .*)?: *$)"), kJoins, kPythonLongMessage},
      {kPythonFrames | kPythonChain, Regex(name + ": "), kJoins, kPythonMessage},
      {kPythonFrames | kPythonChain, Regex(name + " *$"), kJoins, kPythonEnd},
      {kAfterFrames,
       Regex(R"(^(?:(?:DETAIL|HINT|CONTEXT|LINE \d+):|\[(?:SQL|parameters): |\(Background on ))"), kJoins,
       kSame},
      // Pydantic lists each field, and under it the reason.
      {kPythonMessage, Regex(R"(^  \S.*[\[(]type=)"), kJoins, kSame},
  };
}

Rules go_rules() {
  constexpr uint32_t kInPanic = kGoMessage | kGoFrames;
  const Regex panic(R"(^(?:panic|fatal error|runtime|SIG[A-Z]+): )");
  return {
      {kGoMessage, panic, kJoins, kGoMessage},
      {kAnywhere, panic, kBegins, kGoMessage},
      {kAnywhere, Regex(R"(^(?:goroutine \d+ .*\]: *$|runtime stack:))"), kJoins, kGoFrames},
      {kInPanic, Regex(R"(^(?:\[signal |PC=|created by |exit status \d|\.\.\..* elided))"), kJoins,
       kGoFrames},
      {kText | kInPanic, Regex(R"(^(?:panic|[\w./%-]+\.[\w.()*\[\]-]+)\(.*\) *$)"), kJoins, kGoFrames},
      {kGoFrames, Regex(R"(^(?:r\w+|[cfg]s) +0x)"), kJoins, kGoFrames},
      {kText | kInPanic, Regex(R"(^(?:main|runtime|testing|[\w.-]+(?:/[\w.-]+)+)\.[\w.()*\[\]]+ *$)"), kJoins,
       kGoFrames},
  };
}

Rules node_rules() {
  const Regex error(R"(^(?:Uncaught |\(node:\d+\) (?:\[\w+\] )?)?\[?(?:[A-Z]\w*)?(?:Error|Exception|Warning))"
                    R"((?: \[\w+\])?(?::| *$))");
  return {
      {kBeforeFrames | kNodeSource, Regex(R"(^\s+at )"), kJoins, kFrames},
      // An uncaught error comes after its file, its line of source and a caret.
      {kAnywhere, Regex(R"(^(?:/|file://|node:|internal/|[A-Za-z]:\\|\[eval\]|\w+\.js\b)[^:]*+:\d+ *$)"),
       kBegins, kNodeSource},
      {kNodeSource, Regex(R"(^\s*\^+ *$)"), kJoins, kSame},
      {kNodeSource, error, kJoins, kPossibleMessage},
      {kAnywhere & ~(kMessage | kPhpMessage | kPythonLongMessage), error, kBegins, kPossibleMessage},
      // The end of an error's properties.
      {kBeforeFrames | kFrames | kNodeSource, Regex(R"(^[}\]] *$)"), kJoins, kSame},
      {kAnywhere, Regex(R"(^(?:Node\.js v\d|Emitted 'error' event |\(Use `node --trace-))"), kJoins, kFrames},
  };
}

Rules ruby_rules() {
  constexpr uint32_t kInTrace = kRubyMessage | kRubyFrames | kRubyRescue;
  const std::string frame = R"(:\d+:in [`'])";
  const Regex heading(R"(^[^\s\[{][^\s]*?)" + frame + "[^']*': ");
  const Regex rescue_heading(R"(^\S+?)" + frame + "rescue in [^']*': ");
  return {
      // An error that was raised in a rescue clause is followed by its cause.
      {kRubyRescue, rescue_heading, kJoins, kRubyRescue},
      {kRubyRescue, heading, kJoins, kRubyMessage},
      {kAnywhere, rescue_heading, kBegins, kRubyRescue},
      {kAnywhere, heading, kBegins, kRubyMessage},
      {kRubyRescue, Regex(R"(^\s+from \S.*:\d+)"), kJoins, kSame},
      {kAnywhere, Regex(R"(^\s+from \S.*)" + frame + "rescue in "), kJoins, kRubyRescue},
      {kAnywhere, Regex(R"(^\s+from \S.*:\d+)"), kJoins, kRubyFrames},
      // Loggers and Rails write frames without indentation, after a request's tags or a gem's name.
      {kAnywhere, Regex(R"(^\s*(?:\[[\w-]+\] )*(?:\S+ \(\S+\) )?\S+?)" + frame + "[^']*' *$"), kJoins,
       kRubyFrames},
      {kText, Regex(R"(^(?:\[[\w-]+\] )*[A-Z]\w*+(?:::\w++)*+ \(.*\): *$)"), kJoins, kRubyMessage},
      {kAnywhere, Regex(R"(^[A-Z]\w*(?:(?:::\w+)+|Error) \()"), kBegins, kRubyMessage},
      {kInTrace, Regex(R"(^(?:Did you mean\?|Caused by:|Causes:))"), kJoins, kRubyMessage},
  };
}

Rules php_rules() {
  // PHP's own log puts a time before some lines of a trace.
  const std::string start = R"(^(?:\[[^\]]*+\] )?)";
  return {
      {kAnywhere, Regex(start + R"((?:PHP )?Stack trace: *$|^\[stacktrace\] *$)"), kJoins, kPhpFrames},
      {kPhpFrames, Regex(start + R"(PHP +\d+\. |^#\d+ |^"\}(?: \[\])* *$)"), kJoins, kPhpFrames},
      {kText | kPhpMessage, Regex(R"(^#0 (?:\S+\(\d+\): |\{main\}|\[internal))"), kJoins, kPhpFrames},
      {kPhpFrames, Regex(R"(^(?:Next [\w\\]+(?::| in )|\[previous exception\] ))"), kJoins, kPhpMessage},
      {kAnywhere, Regex(start + R"((?:PHP (?:Warning|Notice|Deprecated)|(?:PHP )?(?:Fatal|Parse) error): )"),
       kBegins, kPhpMessage},
  };
}

Rules rust_rules() {
  constexpr uint32_t kInPanic = kRustHeading | kRustMessage | kRustFrames;
  const std::string thread = R"(^thread '.*?' (?:\(\d+\) )?)";
  return {
      // Since Rust 1.73 the message starts on the next line.
      {kAnywhere, Regex(thread + R"(panicked at .*:\d+: *$)"), kBegins, kRustHeading},
      {kAnywhere, Regex(thread + "(?:panicked at|has overflowed) "), kBegins, kRustMessage},
      {kAnywhere, Regex(R"(^(?:[Ss]tack backtrace: *$|note: (?:run with `RUST_|Some details are)))"), kJoins,
       kRustFrames},
      {kInPanic, Regex(R"(^fatal runtime error: |^thread caused non-unwinding |', \S+:\d+:\d+ *$)"), kJoins,
       kRustFrames},
      {kRustHeading, Regex("^"), kJoins, kRustMessage},
      // An error that main() returns, and its chain.
      {kText | kRustFrames, Regex("^Error: "), kBegins, kPossibleMessage},
      {kAnywhere, Regex("^Caused by: *$"), kJoins, kRustFrames},
  };
}

// The server leaves out "# Time:" for a second query in the same second.
Rules slow_log_rules() {
  const Regex user("^# User@Host: ");
  return {
      {kAnywhere, Regex(R"(^# Time: \d)"), kBegins, kSlowLogTime},
      {kSlowLogTime, user, kJoins, kText},
      {kAnywhere, user, kBegins, kText},
      {kAnywhere, Regex(R"(^\S.*, Version: .* started with: *$)"), kBegins, kText},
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
