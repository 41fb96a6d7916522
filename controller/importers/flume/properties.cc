#include "controller/importers/flume/properties.h"

#include <algorithm>
#include <map>

#include "controller/importers/common/config_text.h"
#include "shared/base/text.h"
#include "shared/json/escape.h"

namespace rollway::importers::flume {
namespace {

constexpr std::string_view kBlanks = " \t\f";
constexpr size_t kMaxVariableDepth = 8;
constexpr size_t kMaxValue = 64 * 1024;

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

bool is_continued(std::string_view line) { return (line.size() - line.find_last_not_of('\\')) % 2 == 0; }

// Java reads properties as ISO-8859-1. Nobody means that by a line that is well-formed UTF-8.
std::string as_utf8(const std::string& line, uint32_t number, const Report& report) {
  if (std::none_of(line.begin(), line.end(), [](char c) { return (c & 0x80) != 0; })) return line;
  std::string text(json_string_room(line.size()), '\0');
  size_t damaged = 0;
  write_json_string(line, text.data(), damaged);
  if (damaged == 0) {
    report.note(number, "this line is read as UTF-8; from a file, Flume would read it as ISO-8859-1");
    return line;
  }
  text.clear();
  for (const unsigned char c : line) append_utf8(c, text);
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
      append_utf8(take_utf16_escape(text), plain);
    } else if (is_escape && control != std::string_view::npos) {
      plain += "\t\n\r\f"[control];
    } else {
      plain += c;
      if (!is_escape || c <= ' ' || std::string_view("\\:=#!").find(c) != std::string_view::npos) continue;
      report.note(
          line,
          fmt::format(R"(\{0} is read as {0}, as Flume reads it; write \\{0} to keep the backslash)", c));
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
  while (end < text.size() && std::string_view("=: \t\f").find(text[end]) == std::string_view::npos) {
    end += text[end] == '\\' ? 2 : 1;
  }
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
  for (size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    const size_t end = text.find('}', start);
    if (end == std::string_view::npos) break;
    const std::string_view name = text.substr(start + 2, end - start - 2);
    if (name.starts_with("sys:") || name.starts_with("java:") || name.starts_with("date:")) {
      throw Error("only Flume's JVM knows ${{{}}}; write its value, or use ${{env:NAME}}", name);
    }
    const auto value = values.find(name);
    if (depth > kMaxVariableDepth || expanded.size() > kMaxValue) throw Error("its variables never end");
    const bool is_escaped = text.substr(0, start).ends_with('$');
    const bool has_scheme = name.find(':') != name.find(":-");
    if (value != values.end()) {
      uses.defined.emplace(name);
    } else if (depth == 0 && !is_escaped && !has_scheme) {
      uses.undefined.emplace(name);
    }
    expanded += text.substr(0, value == values.end() ? end + 1 : start);
    if (value != values.end()) expanded += expand(value->second, values, depth + 1, uses);
    text.remove_prefix(end + 1);
  }
  return expanded.append(text);
}

void report_undefined(const Setting& property, const std::string& name, const Report& report) {
  // There it names a group of the regex.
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
  const std::vector<std::string> lines = split(text, '\n');
  for (size_t next = 0; next < lines.size();) {
    const uint32_t number = next + 1;
    std::string whole(skip_blanks(lines[next++]));
    if (whole.empty() || whole[0] == '#' || whole[0] == '!') continue;
    while (is_continued(lines[next - 1])) {
      whole.pop_back();
      if (next == lines.size()) break;
      whole += skip_blanks(lines[next++]);
    }
    if (whole.find(kNoBreakSpace) != std::string::npos) {
      report.error(number,
                   "this has a no-break space, as web pages do, which Flume takes for a letter; it is "
                   "imported as a space");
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
