#pragma once

#include <map>
#include <string>
#include <vector>

#include "controller/importers/common/settings.h"

namespace rollway::importers::flume {

// A source, channel, sink or sink group.
struct Component {
  std::string name;
  Settings settings;
};

// The agents that the properties define, in their order.
std::vector<std::string> agents_in(const std::vector<Setting>& properties);

// Whether the key lies in a section of one of the agents, however it is spelt.
bool configures_agent(const std::string& key, const std::vector<std::string>& agents);

// One agent's properties, sorted by component. Flume passes over a key whose agent, section or component
// is not spelt exactly. Here each such key is reported, and taken as what it evidently means.
class Agent {
 public:
  Agent(const std::string& name, const std::vector<Setting>& properties, const Report& report);

  // Those that the agent lists. `section` is "sources", "channels", "sinks" or "sinkgroups".
  const std::vector<Component>& components(const std::string& section) const { return sections_.at(section); }

  // The components that a value names, without repeats. Reports names that are misspelt or unknown.
  std::vector<std::string> resolve(const std::string& section, const std::string& names,
                                   const Settings& owner, std::string_view key) const;

 private:
  void add_section(const std::string& section, const std::vector<Setting>& keys, const Settings& lists);

  std::string name_;
  std::map<std::string, std::vector<Component>> sections_;
};

// A type's short alias, or the name of its class without its package, in lower case.
std::string type_of(const Settings& settings, std::string_view key = "type", std::string_view fallback = "");

}  // namespace rollway::importers::flume
