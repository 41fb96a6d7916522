#include "controller/commands/plan/consequences.h"

#include <algorithm>

#include "controller/console/output.h"
#include "shared/base/text.h"
#include "shared/catalog/sources/syslog.h"
#include "shared/topology/diff.h"

namespace rollway::commands {
namespace {

using enum topology::Change::Action;

// Why the component's connections end, or "" if it has none or they outlive the change.
std::string why_closed(const topology::Change& change, const Json& old, const Json& next) {
  const bool is_connected =
      old.has("listen") || old.has("hosts") || old.has("discover") || old.has("brokers");
  if (!is_connected || (change.action != kRemoved && change.action != kReplaced)) return "";
  if (change.action == kRemoved) return "it is removed";
  const auto is_udp = [](const Json& source) {
    using catalog::sources::SyslogOptions;
    const auto syslog = topology::read_options_if<SyslogOptions>(source);
    return syslog && syslog->transport == SyslogOptions::Transport::kUdp;
  };
  if (is_udp(next) && !is_udp(old)) return "it stops listening on TCP";
  const std::vector<std::string> deciding =
      change.kind == topology::ComponentKind::kSource
          ? std::vector<std::string>{"type", "listen", "tls", "brokers", "topics", "group"}
          : std::vector<std::string>{"type",    "hosts", "discover",   "tls",
                                     "brokers", "sasl",  "properties", "compression"};
  const auto key =
      std::find_first_of(change.keys.begin(), change.keys.end(), deciding.begin(), deciding.end());
  return key == change.keys.end() ? "" : fmt::format("its {} changes", quote(*key));
}

int64_t total(const std::vector<Json>& statuses, const char* section, const std::string& name,
              const char* counter) {
  int64_t sum = 0;
  for (const Json& status : statuses) sum += status[section][name][counter].integer();
  return sum;
}

}  // namespace

Json predict_reload(const model::DocumentPtr& current, const model::DocumentPtr& next,
                    const std::vector<Json>& statuses) {
  static const topology::Topology kNothing;
  const topology::Topology& from = current ? current->topology : kNothing;
  Json result = Json::object({{"closes", Json::list()}, {"strands", Json::list()}});
  for (const topology::Change& change : topology::diff(from, next ? next->topology : kNothing)) {
    result.at(topology::name_of(change.action)).push(change.path());
    if (change.action == kAdded || change.kind == topology::ComponentKind::kSinkGroup) continue;
    if (change.kind == topology::ComponentKind::kChannel) {
      if (change.action != kRemoved) continue;
      const int64_t queued = total(statuses, "channels", change.name, "queued");
      result.at("strands").push(Json::object({{"channel", change.name}, {"events", queued}}));
      continue;
    }
    const bool is_source = change.kind == topology::ComponentKind::kSource;
    const Json& old = (is_source ? from.sources : from.sinks).at(change.name);
    const std::string why =
        why_closed(change, old,
                   is_source && change.action == kReplaced ? next->topology.sources.at(change.name) : Json());
    if (why.empty()) continue;
    Json& closing = result.at("closes").push(Json::object({{"component", change.path()}, {"why", why}}));
    if (old.has("listen")) closing.set("connections", total(statuses, "sources", change.name, "connections"));
  }
  return result;
}

std::vector<std::string> describe_consequences(const Json& consequences) {
  std::vector<std::string> lines;
  for (const topology::Change::Action action : {kKept, kRewired, kAdjusted, kReplaced, kAdded, kRemoved}) {
    const Json& components = consequences[topology::name_of(action)];
    if (!components.is_null())
      lines.push_back(fmt::format("{:<9} {}", topology::name_of(action), join(components.texts(), ", ")));
  }
  for (const Json& closing : consequences["closes"].items()) {
    const std::string how_many = closing.has("connections")
                                     ? console::counted(closing["connections"].integer(), "connection")
                                     : "the connections";
    lines.push_back(
        fmt::format("closes    {} of {}: {}", how_many, closing["component"].text(), closing["why"].text()));
  }
  for (const Json& stranded : consequences["strands"].items()) {
    lines.push_back(fmt::format("strands   what channels.{} cannot deliver in 5s; it holds {} now",
                                stranded["channel"].text(),
                                console::counted(stranded["events"].integer(), "event")));
  }
  if (consequences["closes"].items().empty() && consequences["strands"].items().empty()) {
    lines.emplace_back("no connection closes, and no backlog is stranded");
  }
  return lines;
}

}  // namespace rollway::commands
