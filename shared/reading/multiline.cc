#include "shared/reading/multiline.h"

#include <string>

namespace rollway {
namespace {

using enum Multiline::State;

constexpr int kAnywhere = kText | kMessage | kFrames | kAfter | kChained;

// An exception's message may run over several lines of any text. These are the ones that look like the
// next log entry instead: a bracket, JSON, a level, a month, or a letter and a date as glog writes them.
constexpr std::string_view kNotAnEntry =
    R"(^(?![\[{<\x1b]|(?i:trace|trce|debug|dbug|info|warn|warning|error|fail|fatal|crit|critical|severe)\b)"
    R"(|[A-Z][a-z]{2} +\d|[IWEF]\d{4} |\w+=))";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

}  // namespace

// The first rule that matches decides. Otherwise an indented or empty line joins, and any other begins.
std::vector<Multiline::Rule> Multiline::rules_of(std::string_view preset) {
  if (preset == "java") {
    const Regex exception(
        R"(^(?:[\w$]++\.)++[\w$]*(?:Exception|Error|Throwable|Failure|Fault)[\w$]*+(?::|$))");
    return {
        {kText | kMessage, Regex(R"(^\s+at )"), true, kFrames},
        {kAnywhere, Regex(R"(^(?:Caused by|Wrapped by|\s*Suppressed): )"), true, kMessage},
        {kAnywhere, Regex(R"(^(?:\.\.\. \d+ |at [\w$./<>]+\())"), true, kFrames},
        {kAnywhere, Regex(R"(^Exception in thread ")"), false, kMessage},
        {kText | kMessage, exception, true, kMessage},
        {kFrames, exception, false, kMessage},
        {kText, Regex(R"(^(?:[a-z_][\w$]*+\.){2,}+[A-Z][\w$]*+(?:: |$))"), true, kMessage},
        {kMessage, Regex(kNotAnEntry), true, kMessage},
    };
  }
  if (preset == "dotnet") {
    const Regex exception(R"(^(?:\w++\.)*+\w*Exception(?:`\d\S*)?(?: \([^)]*\))?(?::|$))");
    return {
        {kText | kMessage, Regex(R"(^\s+at )"), true, kFrames},
        {kAnywhere, Regex(R"(^\s*---> )"), true, kMessage},
        {kAnywhere, Regex(R"(^(?:--- End of |<---|Server stack trace:|Exception rethrown at ))"), true,
         kFrames},
        {kAnywhere, Regex(R"(^Unhandled [Ee]xception[.:])"), false, kMessage},
        {kText | kMessage, exception, true, kMessage},
        {kFrames, exception, false, kMessage},
        {kMessage, Regex(kNotAnEntry), true, kMessage},
    };
  }
  if (preset == "python") {
    const Regex traceback(R"(^(?:Traceback|Stack) \(most recent call last\):)");
    return {
        {kText | kChained, traceback, true, kFrames},
        {kFrames | kAfter, traceback, false, kFrames},
        {kAnywhere, Regex(R"(^(?:During handling of the above|The above exception was the direct))"), true,
         kChained},
        {kText, Regex(R"(^  File ")"), true, kFrames},
        {kFrames | kChained,
         Regex(R"(^(?!(?:DEBUG|INFO|WARNING|ERROR|CRITICAL)\b)[A-Za-z_][\w.<>]*+(?:: |:?$))"), true, kAfter},
        {kAfter, Regex(R"(^(?:(?:DETAIL|HINT|CONTEXT|LINE \d+):|\[(?:SQL|parameters): |\(Background on ))"),
         true, kAfter},
    };
  }
  const Regex panic(R"(^(?:panic|fatal error|runtime|SIG[A-Z]+): )");
  return {
      {kMessage, panic, true, kMessage},
      {kAnywhere, panic, false, kMessage},
      {kAnywhere, Regex(R"(^(?:goroutine \d+ .*\]:$|runtime stack:))"), true, kFrames},
      {kMessage | kFrames, Regex(R"(^(?:\[signal |PC=|created by |exit status \d|\.\.\..* elided))"), true,
       kFrames},
      {kAnywhere, Regex(R"(^(?:panic|[\w./%-]+\.[\w.()*\[\]-]+)\(.*\)$)"), true, kFrames},
      {kFrames, Regex(R"(^(?:r\w+|[cfg]s) +0x)"), true, kFrames},
      {kAnywhere, Regex(R"(^(?:main|runtime|testing|[\w.-]+(?:/[\w.-]+)+)\.[\w.()*\[\]]+$)"), true, kFrames},
      {kMessage, Regex(kNotAnEntry), true, kMessage},
  };
}

Multiline::Multiline(const Json& options)
    : timeout(options["timeout"].millis()), max_lines(options["max_lines"].integer()) {
  if (options.has("flush_pattern")) flush_.emplace(options["flush_pattern"].text());
  if (options.has("preset")) {
    rules_ = rules_of(options["preset"].text());
  } else if (options.has("start")) {
    pattern_.emplace(options["start"].text());
    negate_ = true;
  } else {
    pattern_.emplace(options["pattern"].text());
    negate_ = options["negate"].flag();
    joins_next_ = options["match"].text() == "before";
  }
}

Multiline::Verdict Multiline::judge(std::string_view line, State state, uint64_t& limits) const {
  const auto matches = [&](const Regex& regex) {
    const Regex::Result result = regex.search(line);
    limits += result == Regex::Result::kLimit ? 1 : 0;
    return result == Regex::Result::kMatch;
  };
  const bool flushes = flush_ && matches(*flush_);
  if (pattern_) {
    const bool passes = matches(*pattern_) != negate_;
    return joins_next_ ? Verdict{true, flushes || !passes} : Verdict{passes, flushes};
  }

  // Most lines of most logs begin with a time, and most lines of a trace are its indented frames.
  if (line.empty()) return {true, flushes, state};
  if (is_digit(line[0])) return {false, flushes, kText};
  if (state == kFrames && line.starts_with("\tat ")) return {true, flushes, state};
  for (const Rule& rule : rules_) {
    if ((rule.from & state) != 0 && matches(rule.regex)) return {rule.joins, flushes, rule.to};
  }
  const bool is_indented = line[0] == ' ' || line[0] == '\t';
  return {is_indented, flushes, is_indented ? state : kText};
}

}  // namespace rollway
