#include "controller/importers/flume/properties.h"

#include <algorithm>
#include <map>

#include "controller/importers/common/placeholders.h"
#include "shared/base/text.h"
#include "shared/json/escape.h"
#include "shared/text/utf8.h"

namespace rollway::importers::flume {
namespace {

constexpr std::string_view kBlanks = " \t\f";
constexpr size_t kMaxVariableDepth = 8;
constexpr size_t kMaxValue = 64 * 1024;

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

// Whether it ends in an odd number of backslashes.
bool is_continued(std::string_view line) { return (line.size() - line.find_last_not_of('\\')) % 2 == 0; }

// Java reads properties as ISO-8859-1. But a line that is valid UTF-8 was almost surely meant as that.
std::string as_utf8(const std::string& line, uint32_t number, const Report& report) {
  if (std::ranges::none_of(line, [](char c) { return (c & 0x80) != 0; })) return line;
  std::string text(json_string_room(line.size()), '\0');
  size_t damaged = 0;
  write_json_string(line, text.data(), damaged);
  if (damaged == 0) {
    report.note(number, "this line is read as UTF-8; from a file, Flume would read it as ISO-8859-1");
    return line;
  }
  text.clear();
  for (const unsigned char c : line) text::append_utf8(c, text);
  return text;
}

std::string unescape(std::string_view text, uint32_t line, const Report& report) {
  std::string plain;
  while (!text.empty()) {
    const bool is_escape = text[0] == '\\' && text.size() > 1;
    const char c = text[is_escape ? 1 : 0];
    text.remove_prefix(is_escape ? 2 : 1);
    const size_t control = std::string_view("tnrf").find(c);
    if (is_escape && c == 'u') {
      text::append_utf8(take_utf16_escape(text), plain);
    } else if (is_escape && control != std::string_view::npos) {
      plain += "\t\n\r\f"[control];
    } else {
      plain += c;
      if (!is_escape || c <= ' ' || contains("\\:=#!", c)) continue;
      report.note(line, fmt::format(R"(\{0} is read as {0}, as in Flume; write \\{0} for a backslash)", c));
    }
  }
  return plain;
}

// As Java's String.trim.
std::string trimmed(std::string text) {
  const auto is_kept = [](unsigned char c) { return c > ' '; };
  text.erase(std::find_if(text.rbegin(), text.rend(), is_kept).base(), text.end());
  text.erase(text.begin(), std::find_if(text.begin(), text.end(), is_kept));
  return text;
}

Setting read_pair(std::string_view text, uint32_t line, const Report& report) {
  size_t end = 0;
  while (end < text.size() && !contains("=: \t\f", text[end])) end += text[end] == '\\' ? 2 : 1;
  std::string_view rest = skip_blanks(text.substr(std::min(end, text.size())));
  if (rest.find_first_of("=:") == 0) rest.remove_prefix(1);
  const std::string value = trimmed(unescape(rest, line, report));
  return {trimmed(unescape(text.substr(0, end), line, report)), value.empty() ? Json() : Json(value), line};
}

using Values = std::map<std::string, std::string, std::less<>>;

// The names that one value has referred to.
struct Uses {
  std::set<std::string>& defined;
  std::set<std::string> undefined;
};

std::string expand(std::string_view text, const Values& values, size_t depth, Uses& uses) {
  std::string expanded;
  while (const std::optional<Placeholder> found = take_placeholder(text, "${")) {
    const std::string_view name = found->inside;
    if (name.starts_with("sys:") || name.starts_with("java:") || name.starts_with("date:"))
      throw Error("only Flume's JVM knows {}; write its value, or use ${{env:NAME}}", found->whole);
    if (depth > kMaxVariableDepth || expanded.size() > kMaxValue)
      throw Error("its variables refer to each other in a loop, or expand too far");
    expanded += found->before;
    if (const auto value = values.find(name); value != values.end()) {
      uses.defined.emplace(name);
      expanded += expand(value->second, values, depth + 1, uses);
    } else {
      const bool has_scheme = name.find(':') != name.find(":-");
      if (depth == 0 && !found->before.ends_with('$') && !has_scheme) uses.undefined.emplace(name);
      expanded += found->whole;
    }
  }
  return expanded.append(text);
}

void report_undefined(const Setting& property, const std::string& name, const Report& report) {
  // There, ${name} is a group of the regex.
  if (property.key.ends_with(".replaceString")) return;
  const std::string fact =
      fmt::format("{}: no key defines ${{{}}}, so it stays as written", property.key, printable(name));
  if (property.key.ends_with(".command")) {
    report.note(property.line, fact + ", for the command's shell");
  } else {
    report.error(property.line, fmt::format("{}; write its value, or ${{env:{}}} for the node's environment",
                                            fact, printable(name)));
  }
}

}  // namespace

std::vector<Setting> read_properties(std::string_view text, const Report& report) {
  std::vector<Setting> properties;
  const Strings lines = split(text, '\n');
  for (size_t next = 0; next < lines.size();) {
    const uint32_t number = next + 1;
    std::string whole(skip_blanks(lines[next++]));
    if (whole.empty() || whole[0] == '#' || whole[0] == '!') continue;
    while (is_continued(lines[next - 1])) {
      whole.pop_back();
      if (next == lines.size()) break;
      whole += skip_blanks(lines[next++]);
    }
    if (contains(whole, kNoBreakSpace)) {
      report.error(number, "Flume reads a no-break space as a letter; it is imported as a space");
      whole = std::string(skip_blanks(replace_all(whole, kNoBreakSpace, " ")));
    }
    try {
      if (!whole.empty()) properties.push_back(read_pair(as_utf8(whole, number, report), number, report));
    } catch (const Error& error) {
      report.error(number, fmt::format("{}; the line is left out", error.what()));
    }
  }
  return properties;
}

std::set<std::string> expand_variables(std::vector<Setting>& properties, const Report& report) {
  std::set<std::string> variables;
  Values values;
  for (const Setting& property : properties) values[property.key] = property.value.text();
  for (Setting& property : properties) {
    try {
      Uses uses{variables, {}};
      if (property.value.is_text()) property.value = expand(property.value.text(), values, 0, uses);
      for (const std::string& name : uses.undefined) report_undefined(property, name, report);
    } catch (const Error& error) {
      report.error(property.line, fmt::format("{}: {}", property.key, error.what()));
    }
  }
  return variables;
}

}  // namespace rollway::importers::flume
