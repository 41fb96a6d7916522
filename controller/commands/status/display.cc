#include "controller/commands/status/display.h"

#include <map>

#include "controller/commands/versions/commands.h"
#include "controller/console/output.h"
#include "controller/model/nodes/node_watcher.h"
#include "controller/model/nodes/troubles.h"
#include "shared/base/table.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string line(const std::string& text) { return printable(text) + "\n"; }

std::string presence_of(const Json& node) {
  if (node["stopped"].flag()) return node["live"].flag() ? "stopping" : "stopped";
  return node["live"].flag() ? "live" : "offline";
}

// "4", or "3 -> 4" while it runs another than it should.
std::string versions_of(const Json& topology) {
  std::string text = topology.has("running") ? topology["running"].text() : "none";
  if (topology["desired"] != topology["running"]) text += " -> " + topology["desired"].text();
  return topology["pinned"].flag() ? text + " pinned" : text;
}

std::string pairs_of(const Json& object) {
  std::vector<std::string> pairs;
  for (const auto& [key, value, location] : object.members()) {
    const bool is_time = key == "last_ack" || key.ends_with("_since");
    if (value.text().empty() || key == "type" || key == "trouble") continue;
    pairs.push_back(key + "=" + (is_time ? console::age_of(value.integer()) + "-ago" : value.text()));
  }
  return join(pairs, " ");
}

std::string note_on(const Json& target) {
  const std::string& topology = target["topology"].text();
  const Json& rollout = target["rollout"];
  if (rollout.is_null()) {
    const Json& last = target["last"];
    return last.is_null() ? ""
                          : fmt::format("{} ago: {}", console::age_of(last["time"].integer()),
                                        describe_entry(topology, last));
  }
  std::string note =
      fmt::format("the rollout of {} by {} is {}, on {}",
                  console::version_name(topology, rollout["version"].integer()), rollout["author"].text(),
                  rollout["state"].text(), console::counted(rollout["touched"].items().size(), "node"));
  if (rollout.has("reason")) note += ": " + rollout["reason"].text();
  return rollout["state"].text() == "running" ? note : note + "; finish it with rollout --resume or --abort";
}

std::string display_targets(const Json& overview) {
  Rows rows{{"TOPOLOGY", "TARGET", "MEMBERS", "STABLE", "RUN IT", "LATEST"}};
  for (const Json& target : overview["targets"].items()) {
    int live = 0;
    int on_stable = 0;
    for (const Json& node : overview["nodes"].items()) {
      const Json& status = node["topologies"][target["topology"].text()];
      if (!node["live"].flag() || status["target"] != target["target"]) continue;
      ++live;
      on_stable += status.has("running") && status["running"] == target["stable"] ? 1 : 0;
    }
    rows.push_back({target["topology"].text(), target["target"].text(), target["members"].text(),
                    target.has("stable") ? target["stable"].text() : "none",
                    fmt::format("{}/{}", on_stable, live), note_on(target)});
  }
  return rows.size() == 1 ? "" : format_table(rows) + "\n";
}

std::string display_topology(const std::string& name, const Json& topology) {
  std::string text =
      "\n" + line(fmt::format("{}: {}, version {}{}", name, topology["state"].text(), versions_of(topology),
                              topology.has("target") ? ", target " + topology["target"].text() : ""));
  for (const std::string& trouble : model::troubles_of(topology)) text += line("  ! " + trouble);
  Rows rows{{"  COMPONENT", "TYPE", "STATE"}};
  for (const char* section : {"sources", "channels", "sinks"}) {
    for (const auto& [component, status, location] : topology[section].members()) {
      rows.push_back({fmt::format("  {}.{}", section, component), status["type"].text(), pairs_of(status)});
    }
  }
  if (rows.size() > 1) text += format_table(rows);
  for (const char* key : {"events", "dropped", "dead_lettered"}) {
    if (topology.has(key)) text += line(fmt::format("  {}: {}", key, pairs_of(topology[key])));
  }
  if (const Json& reload = topology["reload"]; !reload.is_null()) {
    text += line(fmt::format("  last reload, {} ago: version {} -> {} in {}ms",
                             console::age_of(reload["at"].integer()), reload["from"].text(),
                             reload["to"].text(), reload["took_ms"].text()));
    for (const auto& [action, components, location] : reload.members()) {
      if (components.is_list())
        text += line(fmt::format("    {} {}", action, join(components.texts(), ", ")));
    }
    text += line("    events then: " + pairs_of(reload["events"]));
  }
  if (const Json& last = topology["last_rejection"];
      !last.is_null() && topology["state"].text() != "rejected") {
    text += line(fmt::format("  rejected version {}, {} ago: {}", last["version"].text(),
                             console::age_of(last["at"].integer()), last["error"].text()));
  }
  return text;
}

}  // namespace

std::string display_fleet(const Json& overview, bool shows_all) {
  const std::vector<Json>& nodes = overview["nodes"].items();
  const bool is_brief = !shows_all && nodes.size() > model::NodeWatcher::kSmallFleet;
  Rows rows{{"NODE", "PRESENCE", "HEARD", "TOPOLOGY", "VERSION", "STATE", "IN", "OUT", "QUEUED", "DEAD",
             "DROPPED"}};
  std::map<std::string, std::vector<std::string>> troubles;
  int live = 0;
  for (const Json& node : nodes) {
    const std::string& id = node["id"].text();
    const bool is_live = node["live"].flag();
    const std::string heard = console::age_of(node["heard_at"].integer()) + " ago";
    live += is_live ? 1 : 0;
    if (is_live) {
      for (const std::string& trouble : model::general_troubles(node)) troubles[trouble].push_back(id);
    }
    if (node["topologies"].members().empty() && !(is_brief && is_live)) {
      rows.push_back({id, presence_of(node), heard});
      rows.back().resize(rows.front().size());
    }
    for (const auto& [name, topology, location] : node["topologies"].members()) {
      const std::vector<std::string> own =
          is_live ? model::troubles_of(topology) : std::vector<std::string>();
      for (const std::string& trouble : own) troubles[fmt::format("{}: {}", name, trouble)].push_back(id);
      if (is_brief && is_live && own.empty() && topology["state"].text() == "running") continue;
      auto& row = rows.emplace_back(
          std::vector{id, presence_of(node), heard, name, versions_of(topology), topology["state"].text()});
      for (const char* counter : {"in", "out", "queued", "dead_lettered", "dropped"}) {
        row.push_back(std::to_string(topology["events"][counter].integer()));
      }
    }
  }
  std::string text = display_targets(overview) + (rows.size() == 1 ? "" : format_table(rows) + "\n");
  text += line(fmt::format("{}, {} live{}", console::counted(nodes.size(), "node"), live,
                           is_brief ? "; --all lists also those that are well" : ""));
  for (const std::string& problem : overview["problems"].texts()) text += line("! " + problem);
  for (const auto& [trouble, ids] : troubles)
    text += line(fmt::format("! {}: {}", console::some_of(ids), trouble));
  return text;
}

std::string display_node(const Json& node) {
  std::string text = line(fmt::format("{}: {}, heard {} ago; process {}, release {}", node["id"].text(),
                                      presence_of(node), console::age_of(node["heard_at"].integer()),
                                      node["pid"].text(), node["version"].text()));
  if (!node["labels"].members().empty()) {
    std::vector<std::string> labels;
    for (const JsonMember& label : node["labels"].members())
      labels.push_back(label.key + "=" + label.value.text());
    text += line("labels: " + join(labels, " "));
  }
  if (node.has("problem")) text += line("! " + node["problem"].text());
  if (node.has("dead_letters")) text += line("dead letters: " + pairs_of(node["dead_letters"]));
  for (const JsonMember& topology : node["topologies"].members())
    text += display_topology(topology.key, topology.value);
  if (node["cut"].flag())
    text += "\nDetails were left out to fit ZooKeeper; rollwayd status on the node has all.\n";
  return text;
}

}  // namespace rollway::commands
