#include "controller/commands/tap/point.h"

#include "controller/console/output.h"
#include "shared/base/text.h"

namespace rollway::commands {

Address admin_address(const std::string& id, const Json& profile, const std::string& machine) {
  if (profile["admin"].text().empty())
    throw Error("{} cannot be tapped; start it with --admin and --tap-token-file", id);
  Address address = Address::parse(profile["admin"].text());
  const std::string& host = profile["host"].text();
  if (address.port == 0)
    throw Error("{} has --admin with port 0; give the HOST:PORT from its log as the node", id);
  if (address.is_loopback() && host != machine) {
    throw Error(
        "{0} serves --admin only on the loopback of {1}; run this there, or forward the port with ssh -L "
        "{2}:{3} {1} and run: rollwayctl tap localhost:{2}",
        id, host, address.port, address.text());
  }
  if (address.is_wildcard()) address.host = profile["advertise"].text();
  if (address.host.empty()) address.host = host == machine ? "localhost" : host;
  return address;
}

TapPoint find_point(const Json& status, const std::string& wanted) {
  std::vector<std::string> all;
  std::vector<std::string> matches;
  for (const JsonMember& topology : status["topologies"].members()) {
    for (const std::string section : {"sources", "channels", "sinks"}) {
      for (const JsonMember& component : topology.value[section].members()) {
        if (component.value.has("stranded") || component.value.has("draining")) continue;
        const std::string point = section + "." + component.key;
        const std::string prefix = topology.key + "/";
        all.push_back(prefix + point);
        const std::string own = wanted.starts_with(prefix) ? wanted.substr(prefix.size()) : wanted;
        if (own == point || own == component.key || (own.empty() && section == "channels")) {
          matches.push_back(all.back());
        }
      }
    }
  }
  const std::string& id = status["id"].text();
  if (all.empty()) throw Error("{} runs no topology", id);
  if (matches.empty()) throw Error("{} has no point {}; it has {}", id, quote(wanted), console::some_of(all));
  if (matches.size() > 1)
    throw Error("name one point of {}: {}", id, console::some_of(wanted.empty() ? all : matches));
  const size_t slash = matches.front().find('/');
  return {matches.front().substr(0, slash), matches.front().substr(slash + 1)};
}

}  // namespace rollway::commands
