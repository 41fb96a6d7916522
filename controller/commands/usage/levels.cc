#include "controller/commands/usage/levels.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "controller/commands/usage/tokens.h"
#include "shared/base/digits.h"
#include "shared/event/parsed_body.h"

namespace rollway::commands {
namespace {

template <size_t kSize>
using Words = std::array<std::string_view, kSize>;

constexpr Words<5> kDebugWords{"debug", "trace", "dbg", "verbose", "finest"};
constexpr Words<4> kInfoWords{"info", "inf", "information", "notice"};
constexpr Words<3> kWarningWords{"warn", "warning", "wrn"};
constexpr Words<12> kErrorWords{"error",    "err",    "erro",  "eror",  "fatal",     "crit",
                                "critical", "severe", "alert", "emerg", "emergency", "panic"};
constexpr Words<4> kFailureWords{"failed", "failure", "exception", "traceback"};

constexpr Words<4> kMessageKeys{"message", "msg", "log", "MESSAGE"};
constexpr Words<10> kLevelKeys{"level",     "severity",   "lvl",           "loglevel", "log_level",
                               "levelname", "level_name", "severity_text", "Level",    "PRIORITY"};
constexpr Words<4> kStatusKeys{"status", "status_code", "statusCode", "response"};
constexpr Words<6> kOtherEssentialKeys{"@timestamp", "timestamp", "time", "ts", "error", "@error"};

constexpr int kServerError = 500;
// Syslog's severities count down to 0, and Bunyan's and Pino's levels up from 10.
constexpr int kSyslogError = 3;
constexpr int kBunyanError = 50;

char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

bool is_any_case_of(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::any_of(
      words, [word](std::string_view known) { return std::ranges::equal(word, known, {}, to_lower); });
}

bool is_one_of(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// The value of a level's key.
std::optional<Level> level_of_value(std::string_view value) {
  if (const std::optional<int> number = parse_number<int>(value))
    return *number <= kSyslogError || *number >= kBunyanError ? Level::kError : Level::kInfo;
  return value == "E" || value == "F" ? Level::kError : level_of_word(value);
}

bool is_server_error(std::string_view status) {
  return status.size() == 3 && parse_number<int>(status).value_or(0) >= kServerError;
}

// Looks at the fields, and at those in the objects where common schemas keep a level or a status.
std::optional<Json> error_in_fields(Value fields, const std::string& prefix, bool& has_level) {
  constexpr Words<5> kParents{"log", "syslog", "http", "response", "res"};
  for (const auto& [key, value] : fields.members()) {
    if (value.is_object() && is_one_of(key, kParents)) {
      if (auto condition = error_in_fields(value, prefix + std::string(key) + ".", has_level))
        return condition;
    } else if (is_one_of(key, kLevelKeys) || key == "log.level") {
      const std::optional<Level> level = level_of_value(value.text());
      if (level == Level::kError)
        return Json::object({{"field", prefix + std::string(key)}, {"equals", value.text()}});
      has_level |= level.has_value();
    } else if (is_one_of(key, kStatusKeys) && is_server_error(value.text())) {
      return Json::object({{"field", prefix + std::string(key)}, {"at_least", kServerError}});
    }
  }
  return std::nullopt;
}

// A line that starts as syslog's "<11>" or glog's "E0102 " does.
std::optional<Json> error_in_prefix(std::string_view line) {
  constexpr int kSeverities = 8;
  if (const size_t end = line.substr(0, 5).find('>');
      line.starts_with('<') && end != std::string_view::npos) {
    if (parse_number<unsigned>(line.substr(1, end - 1)).value_or(kSeverities - 1) % kSeverities <=
        kSyslogError)
      return Json::object({{"starts_with", line.substr(0, end + 1)}});
  }
  if ((line.starts_with('E') || line.starts_with('F')) && line.size() > 5 && line[5] == ' ' &&
      parse_number<unsigned>(line.substr(1, 4)))
    return Json::object({{"regex", "^[EF]\\d{4} "}});
  return std::nullopt;
}

std::optional<Json> error_in_text(std::string_view line, bool has_level) {
  if (std::optional<Json> condition = error_in_prefix(line)) return condition;
  std::string_view failure;
  std::string_view previous;
  size_t end = 0;
  for (std::string_view word = next_word(line, end); !word.empty();
       previous = std::exchange(word, next_word(line, end))) {
    if (is_server_error(word) && (previous.starts_with("HTTP/") || is_one_of(previous, kStatusKeys)))
      return Json::object({{"regex", R"((HTTP/[\d.]+|status\w*|response)\W+[5-9]\d\d\b)"}});
    const bool is_keyed = is_one_of(previous, kLevelKeys);
    if (has_level && !is_keyed) continue;
    // Android's logcat has a letter after the thread's id.
    const bool is_letter = word.size() == 1 && word[0] > '9' && parse_number<unsigned>(previous);
    const std::optional<Level> level = is_keyed || is_letter ? level_of_value(word) : level_of_word(word);
    if (level == Level::kError && (is_keyed || is_letter))
      return Json::object(
          {{"regex", (is_keyed ? std::string(previous) : "\\d") + "\\W+" + std::string(word) + "\\b"}});
    if (level == Level::kError) return Json::object({{"contains", word}});
    has_level |= level.has_value();
    if (is_any_case_of(word, kFailureWords)) failure = word;
    if (word.ends_with("Exception")) failure = "Exception";
    if (word.ends_with("Error")) failure = "Error";
  }
  if (has_level || failure.empty()) return std::nullopt;
  return Json::object({{"contains", failure}});
}

}  // namespace

std::optional<Level> level_of_word(std::string_view word) {
  if (is_any_case_of(word, kInfoWords)) return Level::kInfo;
  if (is_any_case_of(word, kDebugWords)) return Level::kDebug;
  if (is_any_case_of(word, kWarningWords)) return Level::kWarning;
  return is_any_case_of(word, kErrorWords) ? std::optional(Level::kError) : std::nullopt;
}

Message message_of(const Event& event) {
  if (!event.has_body() || has_parsed_body(event)) {
    for (const std::string_view key : kMessageKeys) {
      if (const Value* value = event.fields.find(key); value != nullptr && value->is_text())
        return {key, value->text()};
    }
  }
  return {"", event.body};
}

std::optional<Json> error_condition(const Event& event) {
  bool has_level = false;
  if (std::optional<Json> condition = error_in_fields(event.fields, "", has_level)) return condition;
  const Message message = message_of(event);
  std::optional<Json> condition = error_in_text(first_line(message.text), has_level);
  if (condition && !message.field.empty()) condition->set("field", message.field);
  return condition;
}

bool is_essential_field(std::string_view name) {
  const std::string_view key = name.substr(name.rfind('.') + 1);
  return is_one_of(name, kMessageKeys) || is_one_of(key, kLevelKeys) || is_one_of(key, kStatusKeys) ||
         is_one_of(name, kOtherEssentialKeys);
}

}  // namespace rollway::commands
