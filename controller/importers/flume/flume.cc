// Connects an agent's components: the channels of sources and sinks, selectors and sink groups.

#include "controller/importers/flume/flume.h"

#include <map>
#include <set>

#include "controller/importers/common/topology_builder.h"
#include "controller/importers/flume/agent.h"
#include "controller/importers/flume/properties.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::flume {
namespace {

using enum topology::ComponentKind;

Strings as_names(Strings names) {
  for (std::string& name : names) name = as_name(name);
  return names;
}

// A source has "channels" and a sink has "channel". Returns the one of the two that the user wrote.
std::string channel_key(const Settings& settings, const char* right, const char* wrong) {
  if (settings.has(right) || !settings.has(wrong)) return right;
  settings.error_at(wrong, "Flume ignores this key here; it is imported as " + quote(right));
  return wrong;
}

class Importer {
 public:
  Importer(const std::string& name, const std::vector<Setting>& properties, const Report& report)
      : agent_(name, properties, report), builder_(as_name(name), report) {}

  Json run() {
    add_each("channels", "channel", &Importer::add_channel);
    add_each("sources", "source", &Importer::add_source);
    add_each("sinks", "sink", &Importer::add_sink);
    add_each("sinkgroups", "group", &Importer::add_group);
    return builder_.finish();
  }

 private:
  void add_each(const std::string& section, std::string_view noun, auto add) {
    for (const Component& each : agent_.components(section))
      each.settings.try_import(noun, [&] { (this->*add)(each.name, each.settings); });
  }

  void add_channel(const std::string& name, const Settings& channel) {
    builder_.add(kChannel, as_name(name), import_channel(channel), channel.line());
  }

  // The channels that a selector's setting names. `own` are those of its source.
  Strings selected(const Settings& source, const std::string& key, const Json& names,
                   const Strings& own) const {
    Strings channels = agent_.resolve("channels", names.text(), source, key);
    std::erase_if(channels, [&](const std::string& channel) {
      if (is_among(channel, own)) return false;
      source.error_at(key, quote(channel) + " is not among this source's channels, and is left out");
      return true;
    });
    return as_names(channels);
  }

  Json mapping(const Settings& source, const std::string& key, const Strings& own) const {
    Json table;
    for (const Setting& entry : source.take_below(key)) {
      table.set(entry.key, selected(source, key + "." + entry.key, entry.value, own));
      if (entry.value.is_null()) table.erase(entry.key);
    }
    return table;
  }

  // The source's "channels" or "selector".
  JsonMember import_selector(const Settings& source, const Strings& own) const {
    const std::string type = type_of(source, "selector.type", "replicating");
    if (is_among(type, {"replicating", "replicatingchannelselector"})) {
      const Strings optional = selected(source, "selector.optional", source.text("selector.optional"), own);
      source.note({"selector.header", "selector.mapping", "selector.default", "selector.optional"},
                  "a replicating selector ignores this, in Flume too");
      if (optional.empty()) return {"channels", as_names(own)};
      return {"selector", component("replicating", {{"channels", as_names(own)}, {"optional", optional}})};
    }
    if (!is_among(type, {"multiplexing", "multiplexingchannelselector"}))
      throw source.failure("selector.type", "Rollway has no " + quote(type) + " selector");
    const Json selector =
        component("multiplexing",
                  {{"field", header_to_read(source, "selector.header", "flume.selector.header")},
                   {"mapping", mapping(source, "selector.mapping", own)},
                   {"optional", mapping(source, "selector.optional", own)},
                   {"default", selected(source, "selector.default", source.text("selector.default"), own)}});
    source.note({"selector.optional"},
                "without a value after it, a multiplexing selector ignores this, in Flume too");
    return {"selector", selector};
  }

  void add_source(const std::string& name, const Settings& source) {
    const std::vector<ImportedSource> imported = import_source(source);
    const std::string key = channel_key(source, "channels", "channel");
    const Strings channels = agent_.resolve("channels", source.require(key), source, key);
    if (channels.empty()) throw source.failure(key, "it has no channel");
    const JsonMember routing = import_selector(source, channels);
    const Steps interceptors = import_interceptors(source);
    for (const ImportedSource& each : imported) {
      const Steps steps{validated(each.steps, source.line()), interceptors};
      const std::string added =
          builder_.add_source(name + each.suffix, each.options, routing, steps, source.line());
      for (const std::string& channel : channels) sources_of_[channel].push_back(added);
    }
  }

  void add_sink(const std::string& name, const Settings& sink) {
    Steps source_steps;
    const Json options = import_sink(as_name(name), sink, source_steps);
    const std::string key = channel_key(sink, "channel", "channels");
    const Strings channels = agent_.resolve("channels", sink.require(key), sink, key);
    if (channels.size() != 1 || builder_.find(kChannel, as_name(channels[0])).is_null())
      throw sink.failure(key, "it needs exactly one channel that is imported");
    source_steps = validated(source_steps, sink.line());
    builder_.add_sink(as_name(name), as_name(channels[0]), options, sink.line());
    sinks_of_[as_name(channels[0])].insert(as_name(name));
    for (const std::string& source : sources_of_[channels[0]]) builder_.add_steps(source, source_steps);
  }

  Json import_priorities(const Settings& group, const Strings& members) const {
    Json priorities;
    std::set<int64_t> used;
    for (const Setting& entry : group.take_below("processor.priority")) {
      const std::string key = "processor.priority." + entry.key;
      const Strings sink = agent_.resolve("sinks", entry.key, group, key);
      const std::optional<int64_t> priority = group.integer(key);
      if (!priority || sink.empty()) continue;
      if (!is_among(sink[0], members)) {
        group.note_at(key, "this sink is not in the group");
        continue;
      }
      if (!used.insert(*priority).second)
        group.note_at(key,
                      "Flume uses only one of two sinks with equal priority; Rollway uses both, in order");
      priorities.set(as_name(sink[0]), *priority);
    }
    return priorities;
  }

  void add_group(const std::string& name, const Settings& group) {
    Strings members = agent_.resolve("sinks", group.require("sinks"), group, "sinks");
    std::erase_if(members, [this](auto& sink) { return builder_.find(kSink, as_name(sink)).is_null(); });
    if (members.empty()) throw group.failure("sinks", "none of its sinks is imported");
    const Strings sinks = as_names(members);
    const std::string channel = builder_.find(kSink, sinks[0])["channel"].text();
    if (std::set(sinks.begin(), sinks.end()) != sinks_of_[channel])
      throw group.failure("sinks", "a group must hold all the sinks of one channel, and be their only group");
    const std::string type = type_of(group, "processor.type", "default");
    if (type == "default" && members.size() == 1) return;
    Json options;
    if (is_among(type, {"failover", "failoversinkprocessor"})) {
      options = component("failover", {{"sinks", sinks},
                                       {"priority", import_priorities(group, members)},
                                       {"max_penalty", duration_of(group.integer("processor.maxpenalty"))}});
    } else if (is_among(type, {"load_balance", "loadbalancingsinkprocessor"})) {
      options = component("load_balance",
                          {{"sinks", sinks},
                           {"selector", type_of(group, "processor.selector", "round_robin")},
                           {"backoff", group.flag("processor.backoff", false)},
                           {"max_penalty", duration_of(group.integer("processor.selector.maxTimeOut"))}});
    } else {
      throw group.failure("processor.type", "several sinks need the processor failover or load_balance");
    }
    builder_.add(kSinkGroup, as_name(name), std::move(options), group.line());
    sinks_of_.erase(channel);
  }

  Agent agent_;
  TopologyBuilder builder_;
  // By channel: the sources that write to it, and its sinks that are in no group yet.
  std::map<std::string, Strings> sources_of_;
  std::map<std::string, std::set<std::string>> sinks_of_;
};

}  // namespace

std::vector<Json> import_flume(std::string_view text, const FlumeOptions& options, const Report& report) {
  std::vector<Setting> properties = read_properties(text, report);
  Strings agents = agents_in(properties);
  if (!options.is_from_znode) {
    const std::set<std::string> variables = expand_variables(properties, report);
    std::erase_if(properties, [&](const Setting& property) {
      return variables.contains(property.key) && !configures_agent(property.key, agents);
    });
  }
  for (const Setting& property : properties) {
    if (contains(property.value.text(), "${env:"))
      report.note(property.line, "the node resolves this variable, and needs --allow-env for it");
  }
  if (agents.empty())
    throw LineError(1, R"(no Flume agent is defined; expected a line like a1.channels = c1)");
  if (!options.agent.empty()) {
    if (!is_among(options.agent, agents))
      throw Error("{} has no agent {}; {}", report.file(), quote(options.agent),
                  suggest(options.agent, agents));
    agents = {options.agent};
  }
  std::vector<Json> topologies;
  for (const std::string& agent : agents) topologies.push_back(Importer(agent, properties, report).run());
  std::erase(topologies, Json());
  return topologies;
}

}  // namespace rollway::importers::flume
