#include "controller/commands/plan/consequences.h"

#include <algorithm>

#include "controller/console/output.h"
#include "shared/base/text.h"
#include "shared/catalog/sources/syslog.h"
#include "shared/topology/diff.h"

namespace rollway::commands {
namespace {

using enum topology::Change::Action;
using topology::ComponentKind;

// In the order in which they are printed.
constexpr std::array kLists{
    std::pair{kKept, &Consequences::kept},         std::pair{kRewired, &Consequences::rewired},
    std::pair{kAdjusted, &Consequences::adjusted}, std::pair{kReplaced, &Consequences::replaced},
    std::pair{kAdded, &Consequences::added},       std::pair{kRemoved, &Consequences::removed}};

bool is_udp_only(const Json& source) {
  const auto syslog = topology::read_options_if<catalog::sources::SyslogOptions>(source);
  return syslog && syslog->transport == catalog::sources::SyslogOptions::Transport::kUdp;
}

// Why a source or a sink loses its connections; nullopt if it has none, or they outlive the change.
std::optional<std::string> why_closed(const topology::Change& change, const Json& old,
                                      const topology::Topology& to) {
  const bool speaks_http = old.has("max_concurrency");
  if (!speaks_http && !old.has("listen") && !old.has("hosts") && !old.has("discover") && !old.has("brokers"))
    return {};
  if (change.action == kRemoved) return "it is removed";
  if (change.action != kReplaced) return {};
  std::vector<std::string> deciding{"type",    "hosts", "discover",   "tls",
                                    "brokers", "sasl",  "properties", "compression"};
  if (speaks_http) deciding = {"type", "hosts", "url", "endpoint", "tls", "proxy"};
  if (change.kind == ComponentKind::kSource) {
    if (is_udp_only(to.sources.at(change.name)) && !is_udp_only(old)) return "it stops listening on TCP";
    deciding = {"type", "listen", "tls", "brokers", "topics", "group"};
  }
  const auto key = std::ranges::find_first_of(change.keys, deciding);
  if (key == change.keys.end()) return {};
  return fmt::format("its {} changes", quote(*key));
}

}  // namespace

Consequences predict_reload(const model::DocumentPtr& current, const model::DocumentPtr& next,
                            const std::vector<status::Topology>& statuses) {
  static const topology::Topology kNothing;
  const topology::Topology& from = current ? current->topology : kNothing;
  const topology::Topology& to = next ? next->topology : kNothing;
  Consequences result{.withdrawn = !next};
  for (const topology::Change& change : topology::diff(from, to)) {
    for (const auto& [action, list] : kLists) {
      if (action == change.action) (result.*list).push_back(change.path());
    }
    int64_t queued = 0;
    int64_t connections = 0;
    int64_t staged = 0;
    for (const status::Topology& status : statuses) {
      staged += model::entry_or_empty(status.sinks, change.name).staged.value_or(status::Staged()).events;
      queued += model::entry_or_empty(status.channels, change.name).queued;
      connections += model::entry_or_empty(status.sources, change.name).connections.value_or(0);
    }
    if (change.kind == ComponentKind::kChannel && change.action == kRemoved)
      result.strands.push_back({change.name, queued});
    const bool is_source = change.kind == ComponentKind::kSource;
    if (change.action == kAdded || (!is_source && change.kind != ComponentKind::kSink)) continue;
    if (!is_source && staged > 0 && change.action != kKept) {
      const bool is_gone = change.action == kRemoved || !to.sinks.at(change.name).has("buffer");
      result.uploads.push_back({change.name, staged, is_gone});
    }
    const Json& old = (is_source ? from.sources : from.sinks).at(change.name);
    if (const std::optional<std::string> why = why_closed(change, old, to))
      result.closes.push_back(
          {change.path(), *why, old.has("listen") ? std::optional(connections) : std::nullopt});
  }
  return result;
}

std::vector<std::string> describe_consequences(const Consequences& consequences) {
  std::vector<std::string> lines;
  for (const auto& [action, list] : kLists) {
    const std::vector<std::string>& paths = consequences.*list;
    if (!paths.empty())
      lines.push_back(fmt::format("{:<9} {}", topology::name_of(action), join(paths, ", ")));
  }
  for (const auto& [component, why, connections] : consequences.closes) {
    const std::string what = connections ? console::counted(*connections, "connection") : "the connections";
    lines.push_back(fmt::format("closes    {} of {}: {}", what, component, why));
  }
  for (const auto& [channel, events] : consequences.strands) {
    lines.push_back(fmt::format("strands   what channels.{} cannot deliver in 5s; it holds {} now", channel,
                                console::counted(events, "event")));
  }
  for (const auto& [sink, events, removed] : consequences.uploads) {
    lines.push_back(fmt::format("uploads   what sinks.{} has staged, {}; it holds {} now", sink,
                                removed ? "at once, with the old options" : "with the new options",
                                console::counted(events, "event")));
  }
  if (consequences.closes.empty() && consequences.strands.empty())
    lines.emplace_back("no connection closes, and no backlog is stranded");
  return lines;
}

}  // namespace rollway::commands
