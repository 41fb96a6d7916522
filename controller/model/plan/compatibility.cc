#include "controller/model/plan/compatibility.h"

#include <fnmatch.h>

#include <algorithm>

#include "controller/console/output.h"
#include "shared/base/path_limits.h"
#include "shared/base/text.h"
#include "shared/catalog/sources/exec.h"
#include "shared/catalog/sources/spooldir.h"

namespace rollway::model {
namespace {

using catalog::sources::SpooldirOptions;

std::optional<std::string> known_value(const fleet::Identity& node, std::string_view scheme,
                                       const std::string& name) {
  if (scheme == "node") return name == "id" ? std::optional(node.id) : std::nullopt;
  if (scheme != "label") return std::string(kUnknown);
  return node.labels.contains(name) ? std::optional(node.labels.at(name)) : std::nullopt;
}

// The folders of an absolute path, without "." and "..".
std::vector<std::string> steps_of(const std::string& path) {
  std::vector<std::string> steps;
  for (const std::string& step : split(path, '/')) {
    if (step == "..") {
      if (!steps.empty()) steps.pop_back();
    } else if (!step.empty() && step != ".") {
      steps.push_back(step);
    }
  }
  return steps;
}

// Walks a topology's options by their declarations, and notes all that a node lacks or does not allow.
class CompatibilityCheck {
 public:
  CompatibilityCheck(const fleet::Identity& node, const fleet::Profile& profile)
      : node_(node), profile_(profile) {}

  void value(const Json& json, const topology::Type& type, const std::string& path) {
    using enum topology::Type::Form;
    if (json.is_null()) return;
    if (type.text_form && json.is_text()) return value(json, *type.text_form, path);
    if (type.form == kComponent) return component(json, type.kind, path);
    if (type.form == kObject) return options(json, type.members(), path);
    const topology::Type& inner = type.element ? *type.element : type;
    for (size_t i = 0; i < json.items().size(); ++i)
      value(json.items()[i], inner, fmt::format("{}[{}]", path, i));
    for (const JsonMember& member : json.members()) value(member.value, inner, path + "." + member.key);
    if (json.is_text())
      text(json.text(), type.form == kPath || type.form == kWatchedFile || type.form == kLargeFile, path);
  }

  void component(const Json& json, topology::ComponentKind kind, const std::string& path) {
    const std::string& type = topology::type_of(json);
    const topology::Declaration* const declaration = catalog().find(kind, type);
    if (declaration == nullptr) return;
    const std::string kind_name(topology::name_of(kind));
    if (std::ranges::count(entry_or_empty(profile_.components, kind_name), type) == 0)
      note(path, fmt::format("release {} has no {} {}; upgrade the node", profile_.version, kind_name,
                             quote(type)));
    if (type == catalog::sources::ExecOptions::kType && !profile_.allow.exec)
      note(path, "the node may not run commands; start rollwayd with --allow-exec");
    if (const auto spool = topology::read_options_if<SpooldirOptions>(json);
        spool && spool->on_complete != SpooldirOptions::OnComplete::kKeep)
      file(resolve_for_node(spool->directory, node_) + "/", path + ".on_complete", FileAccess::kWrite);
    // Plugin interceptors have the same options.
    if (const auto wanted = topology::read_options_if<deserializers::PluginOptions>(json))
      plugin(resolve_for_node(wanted->name, node_), path);
    options(json, catalog().options_of(*declaration), path);
  }

  std::vector<std::string> obstacles;

 private:
  void options(const Json& json, const std::vector<topology::Option>& declared, const std::string& path) {
    for (const topology::Option& option : declared) {
      const bool is_path_template =
          option.name == "path" && option.type.form == topology::Type::Form::kTemplate;
      const std::string place = path + "." + option.name;
      value(json[option.name], option.type, place);
      if (is_path_template)
        file(resolve_for_node(json[option.name].text(), node_), place, FileAccess::kWrite);
    }
  }

  void plugin(const std::string& name, const std::string& path) {
    if (std::ranges::count(profile_.plugins, name + ".so") > 0) return;
    note(path, fmt::format("the node has no plugin {}; put {}.so in its --plugin-dir", quote(name), name));
  }

  void text(const std::string& written, bool is_path, const std::string& path) {
    try {
      const std::string resolved =
          topology::resolve_references(written, [&](std::string_view scheme, const std::string& name) {
            if (scheme == "env") variable(name, path);
            if (scheme == "file") file(name, path, FileAccess::kRead);
            return known_value(node_, scheme, name);
          });
      if (is_path) file(path.ends_with(".directory") ? resolved + "/" : resolved, path, FileAccess::kRead);
    } catch (const Error& error) {
      note(path, error.what());
    }
  }

  void variable(const std::string& name, const std::string& path) {
    const auto matches = [&](const std::string& pattern) {
      return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    if (std::ranges::any_of(profile_.allow.env, matches)) return;
    note(path,
         fmt::format("the node may not read the variable {0}; start rollwayd with --allow-env {0}", name));
  }

  void file(const std::string& name, const std::string& path, FileAccess access) {
    const fleet::Profile::Allow& allow = profile_.allow;
    // A node that lists no folders to read has no --allow-read, and is confined only by --allow-path.
    const bool is_confined = allow.read || !allow.path.empty();
    if (!is_confined || !name.starts_with('/') || name.find(kUnknown) != std::string::npos) return;
    const std::vector<std::string> steps = steps_of(name);
    const auto holds = [&](const std::string& folder) {
      const std::vector<std::string> start = steps_of(folder);
      return std::ranges::mismatch(start, steps).in1 == start.end();
    };
    if (std::ranges::any_of(allow.path, holds)) return;
    if (!allow.read) return note(path, name + " is outside the node's --allow-path");
    if (access == FileAccess::kRead && std::ranges::any_of(*allow.read, holds)) return;
    const std::string plain = "/" + join(steps, "/") + (name.ends_with('/') ? "/" : "");
    note(path, fmt::format("{} {}", name, describe_path_limit(plain, access)));
  }

  void note(const std::string& path, const std::string& reason) { obstacles.push_back(path + ": " + reason); }

  const fleet::Identity& node_;
  const fleet::Profile& profile_;
};

}  // namespace

std::vector<std::string> describe_messages(const NodeMessages& messages) {
  std::vector<std::string> lines;
  for (const auto& [message, ids] : messages) {
    lines.push_back(ids.empty()
                        ? message
                        : fmt::format("{} (on {})", message, console::some_of({ids.begin(), ids.end()})));
  }
  return lines;
}

std::string resolve_for_node(const std::string& text, const fleet::Identity& node) {
  try {
    return topology::resolve_references(text, std::bind_front(known_value, std::cref(node)));
  } catch (const Error&) {
    return std::string(kUnknown);
  }
}

std::vector<std::string> check_compatibility(const Document& document, const fleet::Identity& node,
                                             const fleet::Profile& profile) {
  using enum topology::ComponentKind;
  CompatibilityCheck check(node, profile);
  const topology::Topology& topology = document.topology;
  for (const auto& [name, json] : topology.sources) check.component(json, kSource, "sources." + name);
  for (const auto& [name, json] : topology.channels) check.component(json, kChannel, "channels." + name);
  for (const auto& [name, json] : topology.sinks) check.component(json, kSink, "sinks." + name);
  for (const auto& [name, json] : topology.sink_groups)
    check.component(json, kSinkGroup, "sink_groups." + name);
  return std::move(check.obstacles);
}

NodeMessages check_compatibility(const Document& document, const Nodes& nodes,
                                 const std::vector<std::string>& ids) {
  NodeMessages messages;
  for (const std::string& id : ids) {
    const NodeReport& node = nodes.at(id);
    if (fleet::readable_record(node.live).is_null()) continue;
    for (const std::string& obstacle : check_compatibility(document, node.identity, node.profile))
      messages[obstacle].insert(id);
  }
  return messages;
}

}  // namespace rollway::model
