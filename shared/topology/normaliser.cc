#include "shared/topology/normaliser.h"

#include <algorithm>
#include <map>
#include <set>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/expression/expression.h"
#include "shared/topology/scalars.h"
#include "shared/topology/string_location.h"

namespace rollway::topology {
namespace {

using enum Type::Form;

constexpr size_t kMaxDiagnostics = 200;

std::string below(const std::string& path, std::string_view key) {
  if (key.empty()) return path;
  return path.empty() ? std::string(key) : fmt::format("{}.{}", path, key);
}

// Where the option that a dotted key names was written, or else the nearest that encloses it.
Location locate(const Json& written, std::string_view key) {
  for (const JsonMember& member : written.members()) {
    for (size_t i = 0; key.starts_with(member.key + "[") && i < member.value.items().size(); ++i) {
      const std::string item = fmt::format("{}[{}]", member.key, i);
      if (key.starts_with(item))
        return locate(member.value.items()[i], key.substr(std::min(key.size(), item.size() + 1)));
    }
    if (key == member.key) return member.value.location;
    if (key.starts_with(member.key + ".")) return locate(member.value, key.substr(member.key.size() + 1));
  }
  return written.location;
}

Json located(Json json, Location location) {
  json.location = location;
  return json;
}

// A deserializer may name its plugin as its type. This is the long form of that.
Json as_plugin(const Json& written) {
  Json options = written;
  options.erase("type");
  return located(Json::object({{"type", "plugin"}, {"name", written["type"]}, {"options", options}}),
                 written.location);
}

}  // namespace

std::vector<std::string> keys_of(const Json& object) {
  std::vector<std::string> keys;
  for (const JsonMember& member : object.members()) keys.push_back(member.key);
  return keys;
}

Json Normaliser::value(const Json& written, const Type& type, const std::string& path) {
  if (is_full()) return {};
  if (type.text_form && written.is_text()) return value(written, *type.text_form, path);
  const bool wants_object = type.form == kMap || type.form == kObject || type.form == kComponent;
  if (wants_object && !written.is_object()) {
    const std::string shape = type.text_form            ? "an expression in double quotes, or an object"
                              : type.form != kComponent ? "an object, {...}"
                              : written.is_text() ? fmt::format(R"({{"type": {}}})", quote(written.text()))
                                                  : R"({"type": ...})";
    error(written.location, path, fmt::format("expected {}, not {}", shape, describe_value(written)));
    return {};
  }
  Json normal;
  if (type.form == kList || (type.form == kAny && written.is_list())) {
    normal = list(written, type.form == kList ? *type.element : type, path);
  } else if (type.form == kMap || (type.form == kAny && written.is_object())) {
    normal = map(written, type.form == kMap ? type : Type::map(Type::any()), path);
  } else if (type.form == kObject) {
    normal = options(written, type.members(), path);
  } else if (type.form == kComponent) {
    normal = component(written, type.kind, path);
  } else {
    normal = type.form == kAny && !written.is_text() ? written : scalar(written, type, path);
  }
  return located(std::move(normal), written.location);
}

Json Normaliser::scalar(const Json& written, const Type& type, const std::string& path) {
  try {
    Json normal;
    if (!written.is_text() || type.form == kChannelName || type.form == kSinkName) {
      normal = normalise_scalar(written, type, false);
    } else if (const bool refers = has_reference(written.text()); refers && !resolver_) {
      ++unresolved_;
      return written;
    } else {
      normal = normalise_scalar(resolve_references(written.text(), resolver_), type, refers);
    }
    if (type.form == kExpression) expression(written, normal.text(), path);
    if (type.form >= kTemplate) mentions_.push_back({type.form, normal.text(), path, written.location});
    return normal;
  } catch (const expression::SourceError& failure) {
    error(locate_in(written, failure.offset), path, failure.what());
    return {};
  } catch (const Error& failure) {
    error(written.location, path, failure.what());
    return {};
  }
}

// Throws SourceError.
void Normaliser::expression(const Json& written, const std::string& source, const std::string& path) {
  const expression::Expression compiled(source);
  for (const auto& [offset, message] : compiled.warnings()) {
    if (diagnostics_.size() < kMaxDiagnostics) warning(locate_in(written, offset), path, message);
  }
  std::set<std::string_view> seen;
  for (const expression::FieldUse& field : compiled.fields()) {
    if (!seen.insert(field.name).second) continue;
    mentions_.push_back(
        {kField, field.name, path, written.location, source == written.text() ? field.offset : 0});
  }
}

// A reference shifts the text that follows it, so an offset beyond one stands for the whole string.
Location Normaliser::locate_in(const Json& written, size_t offset) const {
  return offset > written.text().find("${") ? written.location
                                            : locate_in_string(document_, written.location, offset);
}

Location Normaliser::location_of(const Mention& mention) const {
  return mention.offset ? locate_in_string(document_, mention.location, *mention.offset) : mention.location;
}

Json Normaliser::list(const Json& written, const Type& element, const std::string& path) {
  Json normal = Json::list();
  if (!written.is_list()) normal.push(value(written, element, path));
  for (const Json& item : written.items()) {
    normal.push(value(item, element, fmt::format("{}[{}]", path, normal.items().size())));
  }
  return normal;
}

Json Normaliser::map(const Json& written, const Type& type, const std::string& path) {
  Json normal = Json::object();
  for (const JsonMember* member : distinct_members(written, path)) {
    const std::string inner = below(path, member->key);
    if (type.keys->form != kText || type.keys->check != nullptr)
      scalar(located(member->key, member->key_location), *type.keys, inner);
    normal.members().push_back(
        {member->key, value(member->value, *type.element, inner), member->key_location});
  }
  return normal;
}

Json Normaliser::options(const Json& written, const std::vector<Option>& declared, const std::string& path,
                         const std::vector<std::string>& also) {
  std::vector<std::string> names = also;
  for (const Option& option : declared) names.push_back(option.name);

  // A misspelt key is read as the one it resembles, so that it is reported once and its value is checked.
  std::map<std::string, const Json*> given;
  for (const JsonMember* member : distinct_members(written, path)) {
    std::string name = member->key;
    if (std::ranges::count(names, name) == 0 && !is_full()) {
      error(member->key_location, below(path, name), "unknown key; " + suggest(name, names));
      name = closest(name, names);
      if (written.has(name)) continue;
    }
    if (!member->value.is_null()) given.emplace(name, &member->value);
  }

  Json normal = Json::object();
  for (const Option& option : declared) {
    const auto found = given.find(option.name);
    const Json& text = found != given.end() ? *found->second : option.fallback;
    const std::string inner = below(path, option.name);
    if (text.is_null()) {
      if (option.is_required)
        error(written.location, path, fmt::format(R"(add "{}". {})", option.name, option.help));
      continue;
    }
    const Json& result = normal.set(option.name, value(text, option.type, inner));
    const bool is_empty = (option.type.form == kList && result == Json::list()) ||
                          (option.type.form == kMap && result == Json::object());
    if (option.is_required && is_empty) error(text.location, inner, "this is empty; give at least one");
  }
  return normal;
}

Json Normaliser::component(const Json& written, ComponentKind kind, const std::string& path) {
  const Declaration* declaration = catalog_.find(kind, type_of(written));
  if (declaration == nullptr) return unknown_component(written, kind, path);

  const size_t problems_before = errors_ + unresolved_;
  const size_t first_mention = mentions_.size();
  Json normal = options(written, catalog_.options_of(*declaration), path, {"type"});
  // An interceptor exists to write its fields, so give a default one a location, and with it any warning.
  for (size_t i = first_mention; kind == ComponentKind::kInterceptor && i < mentions_.size(); ++i) {
    Mention& mention = mentions_[i];
    if (mention.form == kNewField && mention.location.line == 0) mention.location = written.location;
  }
  normal.members().insert(normal.members().begin(), {"type", declaration->type});
  if (problems_before == errors_ + unresolved_) {
    check(*declaration, written, normal, path);
    check(catalog_.common(kind), written, normal, path);
  }
  return normal;
}

Json Normaliser::unknown_component(const Json& written, ComponentKind kind, const std::string& path) {
  const std::vector<std::string> types = catalog_.types(kind);
  const Json& type = written["type"];
  const std::string likely = closest(type.text(), types);
  if (kind == ComponentKind::kDeserializer && likely.empty() && is_name(type.text()) &&
      catalog_.find(kind, "plugin")) {
    warning(type.location, below(path, "type"),
            "this is not built in, so each node needs a plugin of this name");
    return component(as_plugin(written), kind, path);
  }

  if (type.is_null()) {
    error(written.location, path, fmt::format(R"(add "type": one of {})", join(types, ", ")));
  } else {
    error(type.location, below(path, "type"),
          fmt::format("unknown {} type {}; {}", name_of(kind), quote(type.text()),
                      suggest(type.text(), types)));
  }
  if (!likely.empty()) {
    Json corrected = written;
    corrected.set("type", likely);
    return component(corrected, kind, path);
  }
  // Still read the common options, so that the components it is wired to get no false errors.
  return options(written, catalog_.common(kind).options, path, keys_of(written));
}

void Normaliser::check(const Declaration& declaration, const Json& written, const Json& normal,
                       const std::string& path) {
  if (!declaration.check) return;
  const Findings findings{
      [&](std::string_view key, std::string message) {
        error(locate(written, key), below(path, key), std::move(message));
      },
      [&](std::string_view key, std::string message) {
        warning(locate(written, key), below(path, key), std::move(message));
      },
      [&](std::string_view key, std::string field) {
        mentions_.push_back({kNewField, std::move(field), below(path, key), locate(written, key)});
      }};
  declaration.check(normal, findings);
}

std::vector<const JsonMember*> Normaliser::distinct_members(const Json& written, const std::string& path) {
  std::map<std::string_view, Location> seen;
  std::vector<const JsonMember*> members;
  for (const JsonMember& member : written.members()) {
    const auto [first, is_new] = seen.emplace(member.key, member.key_location);
    if (is_new) {
      members.push_back(&member);
    } else {
      error(member.key_location, below(path, member.key),
            fmt::format("duplicate key, first given on line {}; remove or rename one", first->second.line));
    }
  }
  return members;
}

void Normaliser::error(Location location, std::string path, std::string message) {
  if (!is_full()) diagnostics_.push_back({true, location, std::move(path), std::move(message)});
  ++errors_;
}

void Normaliser::warning(Location location, std::string path, std::string message) {
  if (diagnostics_.size() >= kMaxDiagnostics) return;
  diagnostics_.push_back({false, location, std::move(path), std::move(message)});
}

bool Normaliser::is_full() const { return errors_ >= kMaxDiagnostics; }

std::vector<Diagnostic> Normaliser::take_diagnostics() {
  const auto place = [](const Diagnostic& one) { return std::pair(one.location.line, one.location.column); };
  std::ranges::stable_sort(diagnostics_, {}, place);
  return std::move(diagnostics_);
}

}  // namespace rollway::topology
