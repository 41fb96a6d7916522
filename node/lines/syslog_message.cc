#include "node/lines/syslog_message.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <string>
#include <vector>

#include "shared/base/bom.h"
#include "shared/base/time.h"
#include "shared/text/civil_time.h"

namespace rollway {
namespace {

constexpr int kHighestPriority = 191;
constexpr auto kSeverities =
    std::to_array<std::string_view>({"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"});
constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
constexpr int64_t kWeek = int64_t{7} * 86'400'000;

// Each part is empty if the message lacks it.
struct Parts {
  std::string_view time;
  std::string_view host;
  std::string_view app;
  std::string_view pid;
  std::string_view id;
  Value data;
  std::string_view text;
};

bool skip(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = take_until(text, " ");
  skip(text, " ");
  return word;
}

// An object of these pairs, in which a key that repeats has a list.
Value gather(std::vector<Member>& pairs, Arena& arena) {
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
    const bool is_escape =
        !text.empty() && std::string_view("\"\\]").find(text.front()) != std::string_view::npos;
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
    elements.push_back({id, gather(parameters, arena)});
  }
  return elements.empty() ? std::nullopt : std::optional(gather(elements, arena));
}

std::optional<Parts> read_rfc5424(std::string_view text, Arena& arena) {
  if (!skip(text, "1 ")) return std::nullopt;
  Parts parts;
  for (std::string_view* part : {&parts.time, &parts.host, &parts.app, &parts.pid, &parts.id}) {
    *part = take_word(text);
    if (part->empty()) return std::nullopt;
    if (*part == "-") *part = "";
  }
  if (!parts.time.empty() && !parse_iso_time(parts.time)) return std::nullopt;
  std::string_view rest = text;
  const std::optional<Value> data = take_structured_data(rest, arena);
  if (data && (rest.empty() || skip(rest, " "))) {
    parts.data = *data;
    text = rest;
  }
  skip(text, kBom);
  parts.text = text;
  return parts;
}

// "Oct  1 22:14:15", in the latest year that does not put it over a week ahead.
std::optional<int64_t> take_bsd_time(std::string_view& text, LocalClock clock) {
  const size_t month = text.size() > 3 ? kMonths.find(text.substr(0, 3)) : std::string_view::npos;
  if (month == std::string_view::npos || month % 3 != 0) return std::nullopt;
  CivilTime time{.month = static_cast<int>(month / 3) + 1, .offset = clock.offset};
  std::string_view rest = text.substr(3);
  const bool is_read = (skip(rest, "  ") || skip(rest, " ")) && take_digits(rest, 1, 2, time.day) &&
                       skip(rest, " ") && take_digits(rest, 2, 2, time.hour) && skip(rest, ":") &&
                       take_digits(rest, 2, 2, time.minute) && skip(rest, ":") &&
                       take_digits(rest, 2, 2, time.second) &&
                       (!skip(rest, ".") || take_fraction(rest, time.millisecond)) && skip(rest, " ");
  if (!is_read) return std::nullopt;
  const int year = CivilTime::in_utc(clock.epoch_millis).year;
  for (time.year = year + 1; time.year >= year - 1; --time.year) {
    if (!time.is_valid() || time.epoch_millis() > clock.epoch_millis + kWeek) continue;
    text = rest;
    return time.epoch_millis();
  }
  return std::nullopt;
}

// "app: " or "app[42]: "
bool take_tag(std::string_view& text, Parts& parts) {
  std::string_view rest = text;
  const std::string_view app = take_until(rest, " :[");
  std::string_view pid;
  if (skip(rest, "[")) {
    pid = take_until(rest, " ]");
    if (!skip(rest, "]")) return false;
  }
  if (app.empty() || !(skip(rest, ": ") || (rest == ":" && skip(rest, ":")))) return false;
  parts.app = app;
  parts.pid = pid;
  text = rest;
  return true;
}

Parts read_rfc3164(std::string_view text, LocalClock clock, Arena& arena) {
  Parts parts;
  std::string_view rest = text;
  if (const std::optional<int64_t> time = take_bsd_time(text, clock)) {
    char* start = arena.allocate(kIsoTimeSize);
    parts.time = {start, write_iso_time(*time, start)};
  } else if (const std::string_view word = take_word(rest); parse_iso_time(word)) {
    parts.time = word;
    text = rest;
  }
  // Without a time there is no header, and a first word that ends in a colon is only text.
  if (!parts.time.empty() && !take_tag(text, parts)) {
    parts.host = take_word(text);
    take_tag(text, parts);
  }
  parts.text = text;
  return parts;
}

Value fields_of(int priority, const Parts& parts, Arena& arena) {
  const auto object = [&arena](std::initializer_list<Member> all) {
    const auto is_present = [](const Member& m) { return m.value.is_object() || !m.value.text().empty(); };
    const size_t count = std::ranges::count_if(all, is_present);
    auto* members = arena.allocate_array<Member>(count);
    std::ranges::copy_if(all, members, is_present);
    return Value::of_object({members, count});
  };
  const Value syslog = object({{"priority", Value::of_integer(priority, arena)},
                               {"facility", Value::of_integer(priority / 8, arena)},
                               {"severity", Value::of_integer(priority % 8, arena)},
                               {"level", Value::of_text(kSeverities[priority % 8])},
                               {"host", Value::of_text(parts.host)},
                               {"app", Value::of_text(parts.app)},
                               {"pid", Value::of_text(parts.pid)},
                               {"id", Value::of_text(parts.id)},
                               {"data", parts.data}});
  return object({{"@timestamp", Value::of_text(parts.time)}, {"syslog", syslog}});
}

}  // namespace

LocalClock LocalClock::read() {
  const int64_t millis = rollway::epoch_millis();
  const std::time_t seconds = millis / 1000;
  std::tm local{};
  ::localtime_r(&seconds, &local);
  return {millis, static_cast<int>(local.tm_gmtoff)};
}

std::optional<Event> read_syslog_message(std::string_view text, bool keep_header, LocalClock clock,
                                         Arena& arena) {
  text = text.substr(0, text.find_last_not_of(std::string_view("\r\n\0", 3)) + 1);
  if (text.empty()) return std::nullopt;
  std::string_view rest = text;
  int priority = 0;
  const bool has_priority = skip(rest, "<") && take_digits(rest, 1, 3, priority) && skip(rest, ">");
  if (!has_priority || priority > kHighestPriority) return Event{text};
  std::optional<Parts> parts = read_rfc5424(rest, arena);
  if (!parts) parts = read_rfc3164(rest, clock, arena);
  return Event{keep_header ? text : parts->text, fields_of(priority, *parts, arena)};
}

}  // namespace rollway
