#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "controller/importers/common/settings.h"

namespace rollway::importers::flume {

// A source, channel, sink or sink group.
struct Component {
  std::string name;
  Settings settings;
};

// The agents that the properties define, in their order.
Strings agents_in(const std::vector<Setting>& properties);

// Whether the key lies in a section of one of the agents, however it is spelt.
bool configures_agent(const std::string& key, const Strings& agents);

// One agent's properties, sorted by component. Flume ignores a key whose agent, section or component is
// misspelt. Here each such key is reported, and imported as what it most likely means.
class Agent {
 public:
  Agent(const std::string& name, const std::vector<Setting>& properties, const Report& report);

  // Those that the agent lists. `section` is "sources", "channels", "sinks" or "sinkgroups".
  const std::vector<Component>& components(const std::string& section) const { return sections_.at(section); }

  // The components that a value names, without repeats. Reports names that are misspelt or unknown.
  Strings resolve(const std::string& section, const std::string& names, const Settings& owner,
                  std::string_view key) const;

 private:
  void add_section(const std::string& section, const std::vector<Setting>& keys, const Settings& lists);

  std::string name_;
  std::map<std::string, std::vector<Component>> sections_;
};

}  // namespace rollway::importers::flume
