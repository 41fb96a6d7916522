#include "controller/model/nodes/tap_point.h"

#include "controller/console/output.h"
#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::model {

TapPoint find_point(const status::Node& status, const std::string& wanted) {
  std::vector<std::string> all;
  std::vector<std::string> matches;
  const auto add = [&](const std::string& topology, const std::string& section, const std::string& name) {
    const std::string prefix = topology + "/";
    const std::string point = section + "." + name;
    all.push_back(prefix + point);
    const std::string own = wanted.starts_with(prefix) ? wanted.substr(prefix.size()) : wanted;
    if (own == point || own == name || (own.empty() && section == "channels")) matches.push_back(all.back());
  };
  for (const auto& [topology_name, topology] : status.topologies) {
    for (const auto& [name, source] : topology.sources) add(topology_name, "sources", name);
    for (const auto& [name, channel] : topology.channels) {
      if (!channel.stranded && !channel.draining) add(topology_name, "channels", name);
    }
    for (const auto& [name, sink] : topology.sinks) add(topology_name, "sinks", name);
  }
  const std::string& id = status.id;
  if (all.empty()) throw Error("{} runs no topology", id);
  if (matches.empty()) throw Error("{} has no point {}; it has {}", id, quote(wanted), console::some_of(all));
  if (matches.size() > 1)
    throw Error("name one point of {}: {}", id, console::some_of(wanted.empty() ? all : matches));
  const size_t slash = matches.front().find('/');
  return {matches.front().substr(0, slash), matches.front().substr(slash + 1)};
}

}  // namespace rollway::model
