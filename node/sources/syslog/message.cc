#include "node/sources/syslog/message.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "node/sources/syslog/header.h"
#include "node/sources/syslog/scan.h"
#include "shared/base/bom.h"
#include "shared/text/civil_time.h"

namespace rollway::sources::syslog {
namespace {

constexpr int kMaxPriority = 191;
constexpr auto kSeverities =
    std::to_array<std::string_view>({"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"});

// An object of these pairs, in which a key that repeats has a list.
Value group_by_key(std::vector<Member>& pairs, Arena& arena) {
  std::ranges::stable_sort(pairs, {}, &Member::key);
  auto* members = arena.allocate_array<Member>(pairs.size());
  size_t count = 0;
  for (auto first = pairs.begin(); first != pairs.end();) {
    const auto last =
        std::find_if(first, pairs.end(), [first](const Member& m) { return m.key != first->key; });
    members[count] = *first;
    if (const size_t repeats = last - first; repeats > 1) {
      auto* items = arena.allocate_array<Value>(repeats);
      std::transform(first, last, items, [](const Member& pair) { return pair.value; });
      members[count].value = Value::of_list({items, repeats});
    }
    ++count;
    first = last;
  }
  return Value::of_object({members, count});
}

// Takes a parameter's value and its closing quote.
std::optional<std::string_view> take_quoted(std::string_view& text, Arena& arena) {
  std::string value;
  while (!text.empty()) {
    value += take_until(text, "\"\\");
    if (skip(text, "\"")) return arena.copy(value);
    if (!skip(text, "\\")) break;
    const bool is_escape = !text.empty() && is_one_of(text.front(), "\"\\]");
    value += is_escape ? text.front() : '\\';
    if (is_escape) text.remove_prefix(1);
  }
  return std::nullopt;
}

// [id name="value" ...][id ...]
std::optional<Value> take_structured_data(std::string_view& text, Arena& arena) {
  if (skip(text, "-")) return Value();
  std::vector<Member> elements;
  std::vector<Member> parameters;
  while (skip(text, "[")) {
    const std::string_view id = take_until(text, " ]");
    parameters.clear();
    while (skip(text, " ")) {
      const std::string_view name = take_until(text, "= ]");
      const std::optional<std::string_view> value =
          skip(text, "=\"") ? take_quoted(text, arena) : std::nullopt;
      if (!value) return std::nullopt;
      parameters.push_back({name, Value::of_text(*value)});
    }
    if (!skip(text, "]")) return std::nullopt;
    elements.push_back({id, group_by_key(parameters, arena)});
  }
  return elements.empty() ? std::nullopt : std::optional(group_by_key(elements, arena));
}

std::optional<Parts> read_rfc5424(std::string_view text, const TimeDefaults& defaults, Arena& arena) {
  if (!skip(text, "1 ")) return std::nullopt;
  Parts parts;
  for (std::string_view* part : {&parts.time, &parts.host, &parts.app, &parts.pid, &parts.id}) {
    *part = take_word(text);
    if (part->empty() || part->find_first_of("{\"") != std::string_view::npos) return std::nullopt;
    if (*part == "-") *part = "";
  }
  if (std::string_view time = parts.time; !time.empty()) {
    parts.time = take_time(time, defaults, arena);
    if (parts.time.empty() || !time.empty()) return std::nullopt;
  }
  std::string_view rest = text;
  const std::optional<Value> data = take_structured_data(rest, arena);
  if (data && (rest.empty() || skip(rest, " "))) {
    parts.data = *data;
    text = rest;
  } else if (!parts.pid.empty() && !parts.id.empty() && !text.starts_with('[')) {
    // With no structured data and no "-", the last parts may as well be the first words of the text.
    return std::nullopt;
  }
  skip(text, kBom);
  parts.text = text;
  return parts;
}

std::optional<int> take_priority(std::string_view& text) {
  std::string_view rest = text;
  int priority = 0;
  if (!skip(rest, "<") || !text::take_digits(rest, 1, 3, priority) || !skip(rest, ">")) return std::nullopt;
  if (priority > kMaxPriority) return std::nullopt;
  text = rest;
  return priority;
}

Value fields_of(std::optional<int> priority, const Parts& parts, Arena& arena) {
  const auto object = [&arena](std::initializer_list<Member> all) {
    const auto is_present = [](const Member& m) {
      return m.value.is_object() ? !m.value.members().empty() : !m.value.text().empty();
    };
    const size_t count = std::ranges::count_if(all, is_present);
    auto* members = arena.allocate_array<Member>(count);
    std::ranges::copy_if(all, members, is_present);
    return Value::of_object({members, count});
  };
  const auto number = [&](int value) { return priority ? Value::of_integer(value, arena) : Value(); };
  const int code = priority.value_or(0);
  const Value header = object({{"priority", number(code)},
                               {"facility", number(code / 8)},
                               {"severity", number(code % 8)},
                               {"level", Value::of_text(priority ? kSeverities[code % 8] : "")},
                               {"host", Value::of_text(parts.host)},
                               {"app", Value::of_text(parts.app)},
                               {"pid", Value::of_text(parts.pid)},
                               {"id", Value::of_text(parts.id)},
                               {"sequence", Value::of_text(parts.sequence)},
                               {"data", parts.data}});
  return object({{"@timestamp", Value::of_text(parts.time)}, {"syslog", header}});
}

}  // namespace

std::optional<Event> read_syslog_message(std::string_view text, const ParseOptions& options, int64_t received,
                                         Arena& arena) {
  text = without_bom(text.substr(0, text.find_last_not_of(std::string_view("\r\n\0", 3)) + 1));
  if (text.empty()) return std::nullopt;
  std::string_view rest = text;
  const std::optional<int> priority = take_priority(rest);
  std::string_view header = rest;
  skip_spaces(header);

  const TimeDefaults defaults{options.zone, received};
  std::optional<Parts> parts = read_rfc5424(header, defaults, arena);
  if (!parts) parts = read_header(header, defaults, arena);
  if (parts->text.size() == header.size()) parts->text = rest;
  // Any log line may begin with a time. Without a priority, a header also needs a sender.
  const bool has_sender = !parts->host.empty() || !parts->app.empty() || !parts->id.empty();
  if (!priority && (parts->time.empty() || !has_sender)) return Event{text};
  return Event{options.keep_header ? text : parts->text, fields_of(priority, *parts, arena)};
}

}  // namespace rollway::sources::syslog
