#include "shared/topology/scalars.h"

#include <algorithm>

#include "shared/base/address.h"
#include "shared/base/digits.h"
#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/event/field_path.h"
#include "shared/text/regex.h"
#include "shared/text/template.h"

namespace rollway::topology {
namespace {

using enum Type::Form;

int64_t within_limits(int64_t value, const Type& type) {
  const auto shown = [&type](int64_t limit) {
    if (type.form == kSize) return format_size(limit);
    return type.form == kDuration ? format_duration(Millis(limit)) : std::to_string(limit);
  };
  if (value < type.lowest) throw Error("too small; use at least {}", shown(type.lowest));
  if (value > type.highest) throw Error("too large; use at most {}", shown(type.highest));
  return value;
}

template <typename Number>
Number to_number(const Json& value, bool was_resolved, std::string_view noun) {
  const std::optional<Number> number = parse_number<Number>(value.text());
  if (!number) throw Error("expected {}, not {}", noun, describe_value(value));
  if (value.is_text() && !was_resolved)
    throw Error("expected {}; write {} without quotes", noun, value.text());
  return *number;
}

bool to_flag(const Json& value, bool was_resolved) {
  const std::string text = lower(value.text());
  if (text != "true" && text != "false") throw Error("expected true or false, not {}", describe_value(value));
  if (value.is_text() && !was_resolved) throw Error("expected true or false; write {} without quotes", text);
  return text == "true";
}

std::string to_text(const Json& value, const Type& type) {
  if (!value.is_text()) throw Error("expected text in double quotes, not {}", describe_value(value));
  const std::string& text = value.text();
  if (type.check != nullptr) type.check(text);
  switch (type.form) {
    case kChoice:
      if (std::ranges::count(type.choices, text) > 0) return text;
      throw Error("{} is not a choice here; {}", quote(text), suggest(text, type.choices));
    case kRegex:
      return text::Regex(text).pattern();
    case kTemplate:
      static_cast<void>(text::Template(text));
      return text;
    case kAddress:
      return Address::parse(text).text();
    case kField:
    case kNewField:
      return FieldPath(text).text();
    case kPath:
    case kWatchedFile:
    case kLargeFile:
      if (text.empty() || text.find('\0') != std::string::npos) throw Error("{} is not a path", quote(text));
      if (text.starts_with('~')) throw Error("'~' is not expanded in a path; write the folder in full");
      return text;
    default:
      return text;
  }
}

}  // namespace

Json normalise_scalar(const Json& value, const Type& type, bool was_resolved) {
  const bool may_have_unit = value.is_text() || value.is_number();
  switch (type.form) {
    case kFlag:
      return to_flag(value, was_resolved);
    case kInteger:
      return within_limits(to_number<int64_t>(value, was_resolved, "a whole number"), type);
    case kNumber:
      to_number<double>(value, was_resolved, "a number");
      return Json::number(value.text());
    case kSize:
      if (!may_have_unit) throw Error(R"(expected a size such as "4MiB", not {})", describe_value(value));
      return within_limits(parse_size(value.text()), type);
    case kDuration:
      if (!may_have_unit) throw Error(R"(expected a duration such as "5s", not {})", describe_value(value));
      return within_limits(parse_duration(value.text()).count(), type);
    default:
      return to_text(value, type);
  }
}

std::string describe_value(const Json& value) {
  if (value.is_list()) return "a list";
  if (value.is_object()) return "an object";
  if (value.is_text()) return "the text " + quote(value.text());
  return value.is_null() ? "null" : value.text().substr(0, 40);
}

}  // namespace rollway::topology
