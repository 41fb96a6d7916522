#include "shared/text/template.h"

#include <algorithm>

#include "shared/base/digits.h"
#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/event/json_writer.h"
#include "shared/text/civil_time.h"

namespace rollway::text {
namespace {

void append_time(char unit, const CivilTime& time, std::string& out) {
  const int number = unit == 'Y' ? time.year : unit == 'm' ? time.month : unit == 'd' ? time.day : time.hour;
  const size_t width = unit == 'Y' ? 4 : 2;
  out.resize(out.size() + width);
  write_digits(number, width, out.data() + out.size() - width);
}

FieldPath field_named(std::string_view name) {
  if (name.starts_with('[') || name.starts_with('+')) {
    throw Error("{} is Logstash's form; write a nested field as %{{a.b}}, and a date as %Y.%m.%d",
                quote(fmt::format("%{{{}}}", name)));
  }
  return FieldPath(name);
}

}  // namespace

Template::Template(std::string_view text) : text_(text), parts_{{std::string()}} {
  const auto add_literal = [this](char c) {
    if (parts_.back().field || parts_.back().time_unit != 0) parts_.push_back({std::string()});
    *parts_.back().text += c;
  };
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      add_literal(text[i]);
      continue;
    }
    const char next = ++i < text.size() ? text[i] : ' ';
    if (next == '%') {
      add_literal('%');
    } else if (next == 'Y' || next == 'm' || next == 'd' || next == 'H') {
      parts_.push_back({.time_unit = next});
    } else if (next != '{') {
      throw Error("in {}, % must be followed by {{field}}, Y, m, d or H; write %% for a percent sign",
                  quote(text));
    } else if (const size_t close = text.find('}', i); close == std::string_view::npos) {
      throw Error("in {}, a %{{ is not closed; add the }}", quote(text));
    } else {
      const std::string_view inside = text.substr(i + 1, close - i - 1);
      const size_t colon = inside.find(':');
      parts_.push_back({.field = field_named(inside.substr(0, colon))});
      if (colon != std::string_view::npos) parts_.back().text = inside.substr(colon + 1);
      i = close;
    }
  }
}

std::vector<std::string> Template::fields() const {
  std::vector<std::string> names;
  for (const Part& part : parts_) {
    if (part.field) names.push_back(part.field->text());
  }
  return names;
}

bool Template::is_constant() const { return parts_.size() == 1; }

bool Template::uses_time() const {
  return std::ranges::any_of(parts_, [](const Part& part) { return part.time_unit != 0; });
}

std::string_view Template::prefix() const { return *parts_[0].text; }

std::optional<std::string_view> Template::text_of(const Part& part, const Event& event, std::string& nested) {
  const std::vector<std::string>& keys = part.field->keys();
  // One key without a wildcard names one value, and needs no walk.
  if (keys.size() == 1 && keys[0].find('*') == std::string::npos) {
    const Value* found = event.fields.find(keys[0]);
    if (found != nullptr && found->is_scalar()) return found->text();
  }
  Arena lists;
  const std::optional<Value> value = part.field->collect(event.fields, lists);
  if (!value || value->is_null()) return std::nullopt;
  if (value->is_scalar()) return value->text();
  return nested = JsonWriter(lists).value(*value);
}

std::optional<std::string_view> Template::render(const Event& event, const Batch& batch, std::string& scratch,
                                                 Cleaner clean) const {
  if (is_constant()) return prefix();
  scratch.clear();
  std::optional<CivilTime> time;
  std::string nested;
  for (const Part& part : parts_) {
    if (part.time_unit != 0) {
      if (!time) time = CivilTime::in_utc(event_time(event, batch));
      append_time(part.time_unit, *time, scratch);
    } else if (const auto text = part.field ? text_of(part, event, nested) : std::nullopt) {
      const size_t start = scratch.size();
      scratch += *text;
      if (clean != nullptr) clean(scratch, start);
    } else if (part.text) {
      scratch += *part.text;
    } else {
      return std::nullopt;
    }
  }
  return scratch;
}

std::string Template::describe_missing(const Event& event, std::string_view option) const {
  std::vector<std::string> names;
  std::string nested;
  for (const Part& part : parts_) {
    if (part.field && !part.text && !text_of(part, event, nested)) names.push_back(part.field->text());
  }
  return fmt::format("the event has no {} for the sink's {}; give a fallback, as in %{{field:other}}",
                     join(names, " or "), option);
}

int64_t event_time(const Event& event, const Batch& batch) {
  const Value* timestamp = event.fields.find("@timestamp");
  if (timestamp == nullptr || !timestamp->is_scalar()) return batch.received;
  const std::string_view text = timestamp->text();
  if (const auto time = parse_iso_time(text)) return time->epoch_millis();
  const std::optional<int64_t> millis = parse_number<int64_t>(text);
  return millis && millis >= kEarliestTime && millis <= kLatestTime ? *millis : batch.received;
}

}  // namespace rollway::text
