#include "controller/model/plan/crosscheck.h"

#include <fnmatch.h>

#include <algorithm>

#include "controller/model/plan/traffic.h"
#include "shared/base/text.h"
#include "shared/catalog/sources/syslog.h"

namespace rollway::model {
namespace {

// For each source that listens, those to which its events go on.
using Onward = std::map<std::string, std::set<std::string>>;

void check_routes(const Traffic& before, const Traffic& after, const std::string& topology,
                  Remarks& remarks) {
  std::map<std::string, const Receiver*> served;  // by destination
  for (const Route& route : before.routes) {
    if (!route.receivers.empty()) served.emplace(route.destination, route.receivers.front());
  }
  for (const Route& route : after.routes) {
    const std::string& id = route.site->identity.id;
    const auto was = served.find(route.destination);
    if (route.receivers.empty() && was != served.end()) {
      remarks[fmt::format("{} would lose its receiver, {}; move the senders first", route.name(),
                          was->second->name())]
          .insert(id);
    } else if (route.receivers.empty() && route.topology == topology) {
      remarks[fmt::format("{} sends to {}, where no live node has a relay source", route.name(),
                          route.destination)]
          .insert(id);
    }
    for (const Receiver* const receiver : route.receivers) {
      if (receiver->options->has("tls") == route.options->has("tls")) continue;
      if (route.topology != topology && receiver->topology != topology) continue;
      remarks[fmt::format("{} sends to {}, and only one of them has tls", route.name(), receiver->name())]
          .insert(id);
    }
  }
}

using Transport = catalog::sources::SyslogOptions::Transport;

Transport transport_of(const Json& source) {
  const auto syslog = topology::read_options_if<catalog::sources::SyslogOptions>(source);
  return syslog ? syslog->transport : Transport::kTcp;
}

bool share_a_port(const Receiver& a, const Receiver& b) {
  if (!a.address || !b.address || a.address->port == 0 || a.address->port != b.address->port) return false;
  const Transport first = transport_of(*a.options);
  const Transport second = transport_of(*b.options);
  if (first != second && first != Transport::kBoth && second != Transport::kBoth) return false;
  return a.address->host == b.address->host || a.address->is_wildcard() || b.address->is_wildcard();
}

void check_ports(const Traffic& traffic, const std::string& topology, Remarks& remarks) {
  for (const Receiver& ours : traffic.receivers) {
    if (ours.topology != topology) continue;
    for (const Receiver& other : traffic.receivers) {
      if (other.site != ours.site || other.topology == topology || !share_a_port(ours, other)) continue;
      remarks[fmt::format("{} and {} both listen on port {}; the node will reject the later one", ours.name(),
                          other.name(), ours.address->port)]
          .insert(ours.site->identity.id);
    }
  }
}

struct Reading {
  std::string topology;
  std::string name;
  std::string pattern;
  std::vector<std::string> excluded;
};

bool matches(const std::string& pattern, const std::string& path) {
  const int flags = pattern.find("**") == std::string::npos ? FNM_PATHNAME : 0;
  return pattern == path || ::fnmatch(replace_all(pattern, "**/", "*").c_str(), path.c_str(), flags) == 0;
}

// Whether `wide` reads all that `narrow` names.
bool covers(const Reading& wide, const Reading& narrow) {
  const std::string file_name = narrow.pattern.substr(narrow.pattern.rfind('/') + 1);
  return matches(wide.pattern, narrow.pattern) &&
         std::none_of(wide.excluded.begin(), wide.excluded.end(), [&](const std::string& pattern) {
           return matches(pattern, narrow.pattern) || matches(pattern, file_name);
         });
}

void check_files(const Site& site, const std::string& topology, Remarks& remarks) {
  std::vector<Reading> readings;
  for (const auto& [name, document] : site.topologies) {
    for (const auto& [source, options] : document->topology.sources) {
      std::vector<std::string> patterns = options["paths"].texts();
      if (options.has("directory")) patterns.push_back(options["directory"].text() + "/*");
      for (const std::string& pattern : patterns) {
        readings.push_back({name, fmt::format("{} sources.{}", name, source),
                            localise(pattern, site.identity), options["exclude"].texts()});
      }
    }
  }
  for (const Reading& a : readings) {
    for (const Reading& b : readings) {
      if (a.name >= b.name || (a.topology != topology && b.topology != topology)) continue;
      if (a.pattern.find(kUnknown) != std::string::npos || (!covers(a, b) && !covers(b, a))) continue;
      remarks[fmt::format("{} and {} both read {}, so its lines are sent twice", a.name, b.name,
                          covers(a, b) ? b.pattern : a.pattern)]
          .insert(site.identity.id);
    }
  }
}

bool names_channel(const Json& selector, const std::string& channel) {
  if (selector.is_text()) return selector.text() == channel;
  return std::any_of(selector.items().begin(), selector.items().end(),
                     [&](const Json& item) { return names_channel(item, channel); }) ||
         std::any_of(selector.members().begin(), selector.members().end(),
                     [&](const JsonMember& member) { return names_channel(member.value, channel); });
}

Onward onward_of(const Traffic& traffic) {
  Onward onward;
  for (const Route& route : traffic.routes) {
    for (const auto& [source, options] : route.site->topologies.at(route.topology)->topology.sources) {
      if (!options.has("listen") || !names_channel(options["selector"], (*route.options)["channel"].text()))
        continue;
      auto& next = onward[fmt::format("{} sources.{}", route.topology, source)];
      for (const Receiver* const receiver : route.receivers) next.insert(receiver->name());
    }
  }
  return onward;
}

// Extends `trail` until it returns to its start.
bool closes(const Onward& onward, std::vector<std::string>& trail, std::set<std::string>& seen) {
  if (!onward.contains(trail.back())) return false;
  for (const std::string& next : onward.at(trail.back())) {
    trail.push_back(next);
    if (next == trail.front() || (seen.insert(next).second && closes(onward, trail, seen))) return true;
    trail.pop_back();
  }
  return false;
}

void check_cycles(const Traffic& traffic, const std::string& topology, Remarks& remarks) {
  const Onward onward = onward_of(traffic);
  for (const auto& [start, next] : onward) {
    std::vector<std::string> trail{start};
    std::set<std::string> seen;
    if (start.starts_with(topology + " ") && closes(onward, trail, seen)) {
      remarks.try_emplace("events would go round in a cycle: " + join(trail, " -> "));
    }
  }
}

}  // namespace

Remarks crosscheck(const Placement& before, const Placement& after, const std::string& topology) {
  const Traffic traffic(after);
  Remarks remarks;
  check_routes(Traffic(before), traffic, topology, remarks);
  check_ports(traffic, topology, remarks);
  for (const auto& [id, site] : after) check_files(site, topology, remarks);
  check_cycles(traffic, topology, remarks);
  return remarks;
}

}  // namespace rollway::model
