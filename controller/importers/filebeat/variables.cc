#include <algorithm>

#include "controller/importers/common/placeholders.h"
#include "controller/importers/filebeat/yaml.h"
#include "shared/base/text.h"
#include "shared/topology/references.h"

namespace rollway::importers::filebeat {
namespace {

constexpr size_t kMaxVariableDepth = 128;
// Variables that name each other can expand a short file without limit.
constexpr size_t kMaxWork = 32 << 20;

// Keys may have dots in them, and a number names an item of a list.
const Json* find_setting(const Json& json, std::string_view name) {
  const auto below = [name](std::string_view key, const Json& value) -> const Json* {
    if (name == key) return value.is_null() ? nullptr : &value;
    if (!name.starts_with(key) || name[key.size()] != '.') return nullptr;
    return find_setting(value, name.substr(key.size() + 1));
  };
  const Json* last = nullptr;
  for (const JsonMember& member : json.members()) {
    if (const Json* found = below(member.key, member.value)) last = found;
  }
  for (size_t i = 0; i < json.items().size() && last == nullptr; ++i)
    last = below(std::to_string(i), json.items()[i]);
  return last;
}

bool starts_with_escape(std::string_view text) { return text.starts_with("$$") || text.starts_with("$}"); }

// Where the variable that starts `text` has its closing brace.
size_t end_of_variable(std::string_view text) {
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (starts_with_escape(text.substr(i))) {
      ++i;
    } else if (text.substr(i).starts_with("${")) {
      ++depth;
    } else if (text[i] == '}' && --depth == 0) {
      return i;
    }
  }
  return std::string_view::npos;
}

class Expander {
 public:
  Expander(const Json& document, const Report& report) : document_(document), report_(report) {}

  Json expand(const Json& value, size_t depth) {
    const uint32_t line = value.location.line;
    work_ += sizeof(Json) + value.text().size();
    if (work_ > kMaxWork || depth > kMaxVariableDepth) throw too_large(line);
    in_progress_.push_back(&value);
    Json result = value.is_text()     ? expand_text(value.text(), line, depth)
                  : value.is_list()   ? Json::list()
                  : value.is_object() ? Json::object()
                                      : value;
    for (const Json& item : value.items()) result.push(expand(item, depth + 1));
    for (const JsonMember& member : value.members())
      result.members().push_back({member.key, expand(member.value, depth + 1), member.key_location});
    in_progress_.pop_back();
    result.location = value.location;
    return result;
  }

 private:
  static LineError too_large(uint32_t line) {
    return {line, "this is too large or too deep once its variables are expanded"};
  }

  // A text that is one variable and nothing else takes the type of its value.
  Json expand_text(std::string_view text, uint32_t line, size_t depth) {
    if (depth > kMaxVariableDepth) throw too_large(line);
    std::string result;
    for (std::string_view rest = text; !rest.empty();) {
      if (!rest.starts_with("${")) {
        if (starts_with_escape(rest)) rest.remove_prefix(1);
        if (rest.starts_with("${env:"))
          report_.error(line, "the node would read this as a variable; write $${env: in the topology");
        result += rest[0];
        rest.remove_prefix(1);
        continue;
      }
      const size_t end = end_of_variable(rest);
      if (end == std::string_view::npos) throw LineError(line, quote(rest) + " is not closed; add a }");
      const std::optional<Json> value = resolve(rest.substr(2, end - 2), line, depth + 1);
      if (value && end + 1 == text.size()) return *value;
      if (value && (value->is_list() || value->is_object()))
        report_.error(line, quote(rest.substr(0, end + 1)) + " is a list or object, not part of a text");
      if (value && result.ends_with('$') && value->text().starts_with("${env:"))
        report_.error(line, "a topology cannot have a $ before a variable; move it into the value");
      result += value ? std::string_view(value->text()) : rest.substr(0, end + 1);
      rest.remove_prefix(end + 1);
    }
    return result;
  }

  // Reports what it cannot resolve.
  std::optional<Json> resolve(std::string_view inside, uint32_t line, size_t depth) {
    const std::string_view name = inside.substr(0, inside.find(':'));
    const std::string_view rest = inside.substr(name.size());
    if (name.empty() || contains(name, '$') || rest.starts_with(":+")) {
      report_.error(line, "the variable " + quote(inside) + " has no equivalent; write ${NAME:default}");
      return std::nullopt;
    }
    // A setting that names itself means the environment.
    const Json* setting = find_setting(document_, name);
    if (setting != nullptr && std::ranges::count(in_progress_, setting) == 0) return expand(*setting, depth);
    if (name.starts_with("path.")) {
      // The importer looks for the usual folder of modules by itself.
      if (!contains(in_progress_.back()->text(), "modules.d"))
        report_.error(line, "only Filebeat knows its ${path...}; write the folder itself");
      return std::nullopt;
    }
    // ":?" gives the message for a variable that must be set.
    std::optional<Json> fallback;
    if (!rest.empty() && !rest.starts_with(":?")) fallback = expand_text(rest.substr(1), line, depth);
    if (!is_variable_name(name)) {
      if (!fallback) {
        report_.error(line, "no setting in this file is named " + quote(name) +
                                "; write its value, or ${NAME} for an environment variable");
      }
      return fallback;
    }
    if (fallback && !fits_in_reference(*fallback)) {
      report_.error(line, fmt::format("the default of {} must be one value without a }}", quote(name)));
      fallback.reset();
    }
    return environment_reference(name, fallback.value_or(Json()), line, report_);
  }

  static bool fits_in_reference(const Json& fallback) {
    const auto nothing = [](std::string_view, const std::string&) { return std::string(); };
    return !fallback.is_list() && !fallback.is_object() &&
           !contains(topology::resolve_references(fallback.text(), nothing), "}");
  }

  const Json& document_;
  const Report& report_;
  // The values that are being expanded, outermost first.
  std::vector<const Json*> in_progress_;
  size_t work_ = 0;
};

}  // namespace

Json expand_variables(const Json& document, const Report& report) {
  return Expander(document, report).expand(document, 0);
}

}  // namespace rollway::importers::filebeat
