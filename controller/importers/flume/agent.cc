#include "controller/importers/flume/agent.h"

#include <algorithm>

#include "shared/base/text.h"

namespace rollway::importers::flume {
namespace {

const Strings kSections{"sources", "channels", "sinks", "sinkgroups"};

// A key's first part, and the rest.
std::pair<std::string, std::string> split_key(const std::string& key) {
  const size_t dot = key.find('.');
  return {key.substr(0, dot), dot == std::string::npos ? "" : key.substr(dot + 1)};
}

// `word` itself if it is among the names, or else one that differs only in case, or else "".
std::string spelling_of(const std::string& word, const Strings& names) {
  if (is_among(word, names)) return word;
  const auto found = std::ranges::find(names, lower(word), lower);
  return found == names.end() ? "" : *found;
}

// The first parts of the keys, each spelt as in its key NAME.`defining`. A name without such a key counts
// too, unless another differs from it only in case; with `needs_section`, it must also list a section.
Strings names_in(const std::vector<Setting>& keys, std::string_view defining, bool needs_section) {
  Strings names;
  for (const Setting& key : keys) {
    const auto [name, rest] = split_key(key.key);
    if (rest == defining && spelling_of(name, names) != name) names.push_back(name);
  }
  for (const Setting& key : keys) {
    const auto [name, rest] = split_key(key.key);
    if (needs_section && spelling_of(rest, kSections).empty()) continue;
    if (spelling_of(name, names).empty()) names.push_back(name);
  }
  return names;
}

std::string misspelling(std::string_view noun, const std::string& written, const std::string& meant) {
  return fmt::format("Flume knows no {} {}, so this had no effect; it is imported as {}", noun,
                     quote(written), quote(meant));
}

std::string noun_of(const std::string& section) {
  return section == "sinkgroups" ? "sink group" : section.substr(0, section.size() - 1);
}

// The known names that the setting `key` lists in `names`.
Strings resolve_among(const Strings& known, const std::string& section, const std::string& names,
                      const Settings& owner, std::string_view key) {
  Strings resolved;
  for (const std::string& word : words_of(names, " \t\n\r\f,")) {
    const std::string name = spelling_of(word, known);
    if (name.empty()) {
      owner.error_at(
          key, fmt::format("there is no {} {}; {}", noun_of(section), quote(word), suggest(word, known)));
    } else if (is_among(name, resolved)) {
      owner.note_at(key, quote(name) + " is named twice, and counts once");
    } else {
      if (name != word) owner.error_at(key, misspelling(noun_of(section), word, name));
      resolved.push_back(name);
    }
  }
  if (contains(names, ","))
    owner.error_at(key, "Flume separates names by spaces, not commas; the import accepts both");
  return resolved;
}

}  // namespace

Strings agents_in(const std::vector<Setting>& properties) { return names_in(properties, "channels", true); }

bool configures_agent(const std::string& key, const Strings& agents) {
  const auto [agent, rest] = split_key(key);
  return !spelling_of(agent, agents).empty() && !closest(split_key(rest).first, kSections).empty();
}

Agent::Agent(const std::string& name, const std::vector<Setting>& properties, const Report& report)
    : name_(name) {
  const Strings agents = agents_in(properties);
  std::vector<Setting> lists;
  std::map<std::string, std::vector<Setting>> keys;
  for (const Setting& property : properties) {
    const auto [written_agent, after_agent] = split_key(property.key);
    const auto [written_section, rest] = split_key(after_agent);
    const std::string agent = spelling_of(written_agent, agents);
    const std::string section = closest(written_section, kSections);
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
    if (agent != written_agent) report_error(misspelling("agent", written_agent, agent));
    if (section != written_section) report_error(misspelling("section", written_section, section));
    std::vector<Setting>& into = rest.empty() ? lists : keys[section];
    into.push_back({rest.empty() ? section : rest, property.value, property.line});
  }
  const Settings listed(report, lists, name, 1);
  for (const std::string& section : kSections) add_section(section, keys[section], listed);
}

void Agent::add_section(const std::string& section, const std::vector<Setting>& keys, const Settings& lists) {
  const Strings names = names_in(keys, section == "sinkgroups" ? "sinks" : "type", false);
  const std::string owner = fmt::format("{}.{}.", name_, section);
  std::map<std::string, std::vector<Setting>> own;
  for (const Setting& key : keys) {
    const auto [written, rest] = split_key(key.key);
    const std::string name = spelling_of(written, names);
    if (name != written)
      lists.report().error(key.line, owner + key.key + ": " + misspelling(noun_of(section), written, name));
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

Strings Agent::resolve(const std::string& section, const std::string& names, const Settings& owner,
                       std::string_view key) const {
  Strings known;
  for (const Component& component : components(section)) known.push_back(component.name);
  return resolve_among(known, section, names, owner, key);
}

}  // namespace rollway::importers::flume
