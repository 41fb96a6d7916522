#include "shared/expression/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "shared/base/text.h"
#include "shared/expression/function.h"

namespace rollway::expression {
namespace {

using namespace types;

// What other languages call a function, in lower case and without underscores.
constexpr auto kForeignNames = std::to_array<std::pair<const char*, const char*>>({
    {"len", "size"},
    {"length", "size"},
    {"count", "size"},
    {"lower", "lowerAscii"},
    {"tolower", "lowerAscii"},
    {"lowercase", "lowerAscii"},
    {"tolowercase", "lowerAscii"},
    {"downcase", "lowerAscii"},
    {"upper", "upperAscii"},
    {"toupper", "upperAscii"},
    {"uppercase", "upperAscii"},
    {"touppercase", "upperAscii"},
    {"upcase", "upperAscii"},
    {"strip", "trim"},
    {"includes", "contains"},
    {"hasprefix", "startsWith"},
    {"hassuffix", "endsWith"},
    {"match", "matches"},
    {"substr", "substring"},
    {"str", "string"},
    {"tostring", "string"},
    {"float", "double"},
    {"tonumber", "double"},
    {"toint", "int"},
    {"parseint", "int"},
    {"any", "exists"},
    {"some", "exists"},
    {"every", "all"},
    {"max", "math.greatest"},
    {"min", "math.least"},
    {"default", "orValue"},
    {"coalesce", "orValue"},
    {"not", "!"},
});

bool is_operator(std::string_view name) { return name == "in" || name[0] < 'a'; }

std::string signature_of(std::string_view name, bool is_method, std::vector<std::string> arguments) {
  if (!is_method) return fmt::format("{}({})", name, join(arguments, ", "));
  const std::string receiver = arguments.front();
  arguments.erase(arguments.begin());
  return fmt::format("{}.{}({})", receiver, name, join(arguments, ", "));
}

std::string signature_of(const Function& function) {
  std::vector<std::string> parameters;
  for (const Kinds parameter : function.parameters) {
    if (parameter != 0)
      parameters.push_back(describe_type(parameter) + ((parameter & kOptional) != 0 ? "?" : ""));
  }
  return signature_of(function.name, (function.flags & Function::kGlobal) == 0, parameters);
}

}  // namespace

std::string describe_type(Kinds type) {
  type &= kAny;
  if ((type & kJson) == kJson) return "dyn";
  std::vector<std::string> names;
  if ((type & kNumber) == kNumber) {
    names.emplace_back("number");
    type &= ~kNumber;
  }
  for (; type != 0; type &= type - 1) names.emplace_back(name_of(static_cast<Kind>(std::countr_zero(type))));
  return join(names, "|");
}

std::string describe_unknown_function(std::string_view name, std::string_view qualified) {
  std::vector<std::string> names{"has",    "all",     "exists",   "exists_one", "map",
                                 "filter", "orValue", "hasValue", "cel.bind"};
  for (const auto family : function_families()) {
    for (const Function& function : family) {
      if (!is_operator(function.name)) names.emplace_back(function.name);
    }
  }
  const std::string plain = replace_all(lower(name), "_", "");
  std::string meant = qualified.empty() ? "" : closest(qualified, names);
  if (meant.find('.') == std::string::npos) meant.clear();
  const std::string_view written = meant.empty() ? name : qualified;
  for (const auto& [foreign, own] : kForeignNames) {
    if (plain == foreign) meant = own;
  }
  for (const std::string& known : names) {
    if (meant.empty() && lower(known).ends_with("." + plain)) meant = known;
  }
  if (meant.empty()) meant = closest(name, names);
  return fmt::format("there is no function {}; {}", quote(written),
                     meant.empty() ? "docs/expressions.md lists them" : "did you mean " + quote(meant) + "?");
}

std::string describe_mismatch(const Syntax& call) {
  std::vector<std::string> given;
  given.reserve(call.children.size());
  for (const Syntax& child : call.children) given.push_back(describe_type(child.type));
  if (is_operator(call.name)) {
    const std::string advice = call.name == "in" ? "; to search text, write text.contains('part')"
                               : call.name == "[]"
                                   ? ""
                                   : conversion_advice(call.children.front().type, call.children.back().type);
    return fmt::format("{} does not apply to {}{}", call.name, join(given, " and "), advice);
  }
  std::vector<std::string> forms;
  for (const auto family : function_families()) {
    for (const Function& function : family) {
      if (function.name == call.name) forms.push_back(signature_of(function));
    }
  }
  return fmt::format("there is no {}; write {}",
                     signature_of(call.name, call.form == Syntax::Form::kMethod, given), join(forms, " or "));
}

std::string conversion_advice(Kinds a, Kinds b) {
  const auto is_pair = [a, b](Kinds one, Kinds other) {
    return ((a & one) != 0 && (b & other) != 0) || ((b & one) != 0 && (a & other) != 0);
  };
  if (is_pair(kTimestamp, kString | kNumber)) return "; convert the other with timestamp() or duration()";
  if (is_pair(kDuration, kString | kNumber)) return "; convert the other with duration()";
  if (is_pair(kIp, kString)) return "; convert the text with ip()";
  if (is_pair(kString, kNumber)) return "; convert one with int(), double() or string()";
  if (is_pair(kString, kBytes)) return "; convert one with bytes() or string()";
  if (is_pair(kNumber, kNumber)) return "; convert one with int(), uint() or double(), or write 2.0 for 2";
  return "";
}

}  // namespace rollway::expression
