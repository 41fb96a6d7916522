#include "controller/importers/flume/agent.h"

#include <algorithm>

#include "controller/importers/common/steps.h"
#include "shared/base/text.h"

namespace rollway::importers::flume {
namespace {

const std::vector<std::string>& section_names() {
  static const std::vector<std::string> kNames{"sources", "channels", "sinks", "sinkgroups"};
  return kNames;
}

// A key's first part, and the rest.
std::pair<std::string, std::string> cut(const std::string& key) {
  const size_t dot = key.find('.');
  return {key.substr(0, dot), dot == std::string::npos ? "" : key.substr(dot + 1)};
}

// `word` itself if it is among the names, or else one that differs only in case, or else "".
std::string spelling_of(const std::string& word, const std::vector<std::string>& names) {
  if (std::ranges::find(names, word) != names.end()) return word;
  const auto found =
      std::ranges::find(names, lower(word), [](const std::string& name) { return lower(name); });
  return found == names.end() ? "" : *found;
}

std::string misspelt(std::string_view noun, const std::string& written, const std::string& meant) {
  return fmt::format("to Flume, {} is not the {} {}, so this had no effect; it is imported as {}",
                     quote(written), noun, quote(meant), quote(meant));
}

std::string noun_of(const std::string& section) {
  return section == "sinkgroups" ? "sink group" : section.substr(0, section.size() - 1);
}

std::vector<std::string> resolve_among(const std::vector<std::string>& known, const std::string& section,
                                       const std::string& names, const Settings& owner,
                                       std::string_view key) {
  std::vector<std::string> resolved;
  for (const std::string& word : words_of(names, " \t\n\r\f,")) {
    const std::string name = spelling_of(word, known);
    if (name.empty()) {
      owner.error_at(
          key, fmt::format("there is no {} {}; {}", noun_of(section), quote(word), suggest(word, known)));
    } else if (std::ranges::find(resolved, name) != resolved.end()) {
      owner.note_at(key, fmt::format("{} is named twice, and counts once", quote(name)));
    } else {
      if (name != word) owner.error_at(key, misspelt(noun_of(section), word, name));
      resolved.push_back(name);
    }
  }
  if (names.find(',') != std::string::npos) {
    owner.error_at(key, "Flume parts names by spaces, not commas; they are imported as if it did both");
  }
  return resolved;
}

}  // namespace

std::vector<std::string> agents_in(const std::vector<Setting>& properties) {
  std::vector<std::string> agents;
  // A list of channels makes an agent. Another list does so only if no agent's name resembles its own.
  for (const bool is_certain : {true, false}) {
    for (const Setting& property : properties) {
      const auto [agent, rest] = cut(property.key);
      const bool is_list = is_certain ? rest == "channels" : !spelling_of(rest, section_names()).empty();
      const std::string known = spelling_of(agent, agents);
      if (is_list && (is_certain ? known != agent : known.empty())) agents.push_back(agent);
    }
  }
  return agents;
}

bool configures_agent(const std::string& key, const std::vector<std::string>& agents) {
  const auto [agent, rest] = cut(key);
  return !spelling_of(agent, agents).empty() && !closest(cut(rest).first, section_names()).empty();
}

Agent::Agent(const std::string& name, const std::vector<Setting>& properties, const Report& report)
    : name_(name) {
  const std::vector<std::string> agents = agents_in(properties);
  std::vector<Setting> lists;
  std::map<std::string, std::vector<Setting>> keys;
  for (const Setting& property : properties) {
    const auto [written_agent, after_agent] = cut(property.key);
    const auto [written_section, rest] = cut(after_agent);
    const std::string agent = spelling_of(written_agent, agents);
    const std::string section = closest(written_section, section_names());
    const auto report_error = [&report, &property](const std::string& why) {
      report.error(property.line, property.key + ": " + why);
    };
    if (agent.empty()) {
      report_error(fmt::format("there is no agent {}, so this is left out; {}", quote(written_agent),
                               suggest(written_agent, agents)));
    }
    if (agent != name) continue;
    if (section.empty()) {
      report_error("this is not among an agent's sources, channels, sinks or sinkgroups, and is left out");
      continue;
    }
    if (agent != written_agent) report_error(misspelt("agent", written_agent, agent));
    if (section != written_section) report_error(misspelt("section", written_section, section));
    (rest.empty() ? lists : keys[section])
        .push_back({rest.empty() ? section : rest, property.value, property.line});
  }
  const Settings listed(report, lists, name, 1);
  for (const std::string& section : section_names()) add_section(section, keys[section], listed);
}

void Agent::add_section(const std::string& section, const std::vector<Setting>& keys, const Settings& lists) {
  // A component is spelt as in the key that defines it.
  std::vector<std::string> names;
  for (const bool is_certain : {true, false}) {
    for (const Setting& key : keys) {
      const auto [name, rest] = cut(key.key);
      const std::string known = spelling_of(name, names);
      const bool defines = rest == (section == "sinkgroups" ? "sinks" : "type");
      if (is_certain ? defines && known != name : known.empty()) names.push_back(name);
    }
  }
  const std::string owner = fmt::format("{}.{}.", name_, section);
  std::map<std::string, std::vector<Setting>> own;
  for (const Setting& key : keys) {
    const auto [written, rest] = cut(key.key);
    const std::string name = spelling_of(written, names);
    if (name != written)
      lists.report().error(key.line, owner + key.key + ": " + misspelt(noun_of(section), written, name));
    own[name].push_back({rest, key.value, key.line});
  }
  std::vector<Component>& components = sections_[section];
  for (const std::string& name : resolve_among(names, section, lists.text(section, ""), lists, section)) {
    const std::vector<Setting> settings = std::move(own.extract(name).mapped());
    const auto type = std::ranges::find(settings, "type", &Setting::key);
    const uint32_t line = (type == settings.end() ? settings.front() : *type).line;
    components.push_back({name, Settings(lists.report(), settings, owner + name, line)});
  }
  for (const auto& [name, settings] : own) {
    const std::string why = fmt::format("{}.{} does not list {}, so Flume does not run it; it is left out",
                                        name_, section, quote(name));
    const Settings unlisted(lists.report(), settings, owner + name, 1);
    lists.has(section) ? unlisted.note({""}, why) : unlisted.unsupported({""}, why);
  }
}

std::vector<std::string> Agent::resolve(const std::string& section, const std::string& names,
                                        const Settings& owner, std::string_view key) const {
  std::vector<std::string> known;
  for (const Component& part : components(section)) known.push_back(part.name);
  return resolve_among(known, section, names, owner, key);
}

std::string type_of(const Settings& settings, std::string_view key, std::string_view fallback) {
  std::string type = lower(fallback.empty() ? settings.require(key) : settings.text(key, fallback));
  if (!type.starts_with("org.apache.flume.")) return type;
  const std::string name = type.substr(type.rfind('.') + 1);
  return name.substr(0, name.find('$'));
}

}  // namespace rollway::importers::flume
