#include "controller/importers/flume/flume.h"

#include <algorithm>
#include <set>

#include "controller/importers/common/topology_builder.h"
#include "controller/importers/flume/agent.h"
#include "controller/importers/flume/properties.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::flume {
namespace {

using enum topology::ComponentKind;
using Names = std::vector<std::string>;

Json list_of_names(const Names& names) {
  Json list = Json::list();
  for (const std::string& name : names) list.push(as_name(name));
  return list;
}

Json import_channel(const Settings& channel) {
  const std::string type = type_of(channel);
  channel.note(
      {"capacity", "memoryCapacity", "overflowCapacity"},
      R"(this counts events; a Rollway channel's "capacity" is in bytes, and a full one loses nothing)");
  channel.tuning({"transactionCapacity", "keep-alive", "byteCapacityBufferPercentage"});
  if (is_among(type, {"memory", "memorychannel"})) {
    const std::optional<int64_t> bytes = channel.integer("byteCapacity");
    return component("memory", {{"capacity", bytes >= 1024 ? size_of(bytes) : Json()}});
  }
  if (is_among(type, {"spillablememory", "spillablememorychannel"})) {
    channel.note_at("type", "this becomes a file channel");
    channel.tuning({"overflowTimeout", "overflowDeactivationThreshold", "byteCapacity", "avgEventSize"});
  } else if (!is_among(type, {"file", "filechannel"})) {
    throw channel.failure("type",
                          fmt::format("Rollway has no {} channel, only memory and file", quote(type)));
  }
  channel.note(
      {"checkpointDir", "dataDirs", "backupCheckpointDir"},
      "Rollway keeps its queues in --data-dir, and cannot read Flume's; let Flume empty this one first");
  channel.tuning({"checkpointInterval", "checkpointOnClose", "maxFileSize", "minimumRequiredSpace",
                  "fsyncPerTransaction", "fsyncInterval", "useDualCheckpoints", "compressBackupCheckpoint",
                  "use-fast-replay", "use-log-replay-v1", "write-timeout", "checkpoint-timeout"});
  channel.unsupported({"encryption"},
                      "Rollway does not encrypt its queues; put --data-dir on an encrypted volume");
  return component("file");
}

class Importer {
 public:
  Importer(const std::string& name, const std::vector<Setting>& properties, const Report& report)
      : agent_(name, properties, report), builder_(as_name(name), report) {}

  Json run() {
    each("channels", "channel", [this](const Component& channel) {
      builder_.add(kChannel, as_name(channel.name), import_channel(channel.settings),
                   channel.settings.line());
    });
    each("sources", "source", [this](const Component& source) { add_source(source.name, source.settings); });
    each("sinks", "sink", [this](const Component& sink) { add_sink(sink.name, sink.settings); });
    each("sinkgroups", "group", [this](const Component& group) { add_group(group.name, group.settings); });
    return builder_.finish();
  }

 private:
  void each(const std::string& section, std::string_view noun,
            const std::function<void(const Component&)>& add) {
    for (const Component& part : agent_.components(section))
      part.settings.try_import(noun, [&] { add(part); });
  }

  // The channels that a selector's option names, of those that its source has.
  Json targets(const Settings& source, const std::string& key, const std::string& names,
               const Names& own) const {
    Names channels = agent_.resolve("channels", names, source, key);
    std::erase_if(channels, [&](const std::string& channel) {
      if (std::ranges::find(own, channel) != own.end()) return false;
      source.error_at(key,
                      fmt::format("{} is not among this source's channels, and is left out", quote(channel)));
      return true;
    });
    return list_of_names(channels);
  }

  Json mapping(const Settings& source, const std::string& key, const Names& own) const {
    Json table;
    for (const Setting& entry : source.take_below(key)) {
      table.set(entry.key, targets(source, key + "." + entry.key, entry.value.text(), own));
      if (entry.value.is_null()) table.erase(entry.key);
    }
    return table;
  }

  // The source's "channels" or "selector".
  JsonMember import_selector(const Settings& source, const Names& own) const {
    const std::string type = type_of(source, "selector.type", "replicating");
    const auto listed = [&](const std::string& key) {
      return targets(source, key, source.text(key, ""), own);
    };
    if (is_among(type, {"replicating", "replicatingchannelselector"})) {
      const Json optional = listed("selector.optional");
      source.note({"selector.header", "selector.mapping", "selector.default", "selector.optional"},
                  "a replicating selector ignores this, in Flume too");
      if (optional.items().empty()) return {"channels", list_of_names(own)};
      return {"selector",
              component("replicating", {{"channels", list_of_names(own)}, {"optional", optional}})};
    }
    if (!is_among(type, {"multiplexing", "multiplexingchannelselector"})) {
      throw source.failure("selector.type", fmt::format("Rollway has no {} selector", quote(type)));
    }
    const Json selector = component(
        "multiplexing", {{"field", header_to_read(source, "selector.header", "flume.selector.header")},
                         {"mapping", mapping(source, "selector.mapping", own)},
                         {"optional", mapping(source, "selector.optional", own)},
                         {"default", listed("selector.default")}});
    source.note({"selector.optional"},
                "without a value after it, a multiplexing selector ignores this, in Flume too");
    return {"selector", selector};
  }

  void add_source(const std::string& name, const Settings& source) {
    std::vector<ImportedSource> imported = import_source(source);
    const bool is_singular = source.has("channel") && !source.has("channels");
    const std::string key = is_singular ? "channel" : "channels";
    if (is_singular)
      source.error_at(key, R"(a source has "channels", so this had no effect; it is imported as that)");
    const Names own = agent_.resolve("channels", source.require(key), source, key);
    if (own.empty()) throw source.failure(key, "it has no channel");
    const JsonMember routes = import_selector(source, own);
    const Steps interceptors = import_interceptors(source);
    for (ImportedSource& part : imported) {
      const std::string own_name = builder_.unused_name(kSource, name + part.suffix);
      part.options.set(routes.key, routes.value);
      builder_.add(kSource, own_name, std::move(part.options), source.line());
      builder_.add_steps(own_name, validated(part.steps, source.line()));
      builder_.add_steps(own_name, interceptors);
      for (const std::string& channel : own) sources_of_[channel].push_back(own_name);
    }
  }

  void add_sink(const std::string& name, const Settings& sink) {
    Steps preparation;
    Json options = import_sink(as_name(name), sink, preparation);
    const bool is_plural = sink.has("channels") && !sink.has("channel");
    const std::string key = is_plural ? "channels" : "channel";
    if (is_plural)
      sink.error_at(key, R"(a sink has "channel", so this had no effect; it is imported as that)");
    const Names channels = agent_.resolve("channels", sink.require(key), sink, key);
    if (channels.size() != 1 || builder_.find(kChannel, as_name(channels[0])).is_null()) {
      throw sink.failure(key, "it needs exactly one channel that is imported");
    }
    options.members().insert(options.members().begin() + 1, {"channel", as_name(channels[0])});
    preparation = validated(preparation, sink.line());
    builder_.add(kSink, as_name(name), std::move(options), sink.line());
    sinks_of_[as_name(channels[0])].insert(as_name(name));
    for (const std::string& source : sources_of_[channels[0]]) builder_.add_steps(source, preparation);
  }

  Json import_priorities(const Settings& group, const Names& members) const {
    Json priorities;
    std::set<int64_t> used;
    for (const Setting& entry : group.take_below("processor.priority")) {
      const std::string key = "processor.priority." + entry.key;
      const Names sink = agent_.resolve("sinks", entry.key, group, key);
      const std::optional<int64_t> priority = group.integer(key);
      if (!priority || sink.empty()) continue;
      if (std::ranges::find(members, sink[0]) == members.end()) {
        group.note_at(key, "this sink is not in the group");
        continue;
      }
      if (!used.insert(*priority).second) {
        group.note_at(
            key, "of two sinks with one priority Flume uses only one; Rollway uses both, in their order");
      }
      priorities.set(as_name(sink[0]), *priority);
    }
    return priorities;
  }

  void add_group(const std::string& name, const Settings& group) {
    Names members = agent_.resolve("sinks", group.require("sinks"), group, "sinks");
    std::erase_if(members,
                  [this](const std::string& sink) { return builder_.find(kSink, as_name(sink)).is_null(); });
    if (members.empty()) throw group.failure("sinks", "none of its sinks is imported");
    const Json sinks = list_of_names(members);
    const Names names = sinks.texts();
    const std::string channel = builder_.find(kSink, names[0])["channel"].text();
    if (std::set(names.begin(), names.end()) != sinks_of_[channel]) {
      throw group.failure("sinks",
                          "a Rollway group holds all the sinks of one channel, and is their only group");
    }
    const std::string type = type_of(group, "processor.type", "default");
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
    } else if (type == "default" && members.size() == 1) {
      return;
    } else {
      throw group.failure("processor.type", "several sinks need the processor failover or load_balance");
    }
    builder_.add(kSinkGroup, as_name(name), std::move(options), group.line());
    sinks_of_.erase(channel);
  }

  Agent agent_;
  TopologyBuilder builder_;
  // By channel: the sources that write to it, and its sinks that are in no group yet.
  std::map<std::string, Names> sources_of_;
  std::map<std::string, std::set<std::string>> sinks_of_;
};

}  // namespace

std::vector<Json> import_flume(std::string_view text, const FlumeOptions& options, const Report& report) {
  std::vector<Setting> properties = flume::read_properties(text, report);
  std::vector<std::string> agents = flume::agents_in(properties);
  if (!options.is_from_znode) {
    const std::set<std::string> variables = flume::expand_variables(properties, report);
    std::erase_if(properties, [&](const Setting& property) {
      return variables.contains(property.key) && !flume::configures_agent(property.key, agents);
    });
  }
  for (const Setting& property : properties) {
    if (property.value.text().find("${env:") == std::string::npos) continue;
    report.note(property.line, "the node resolves this variable, and needs --allow-env for it");
  }
  if (agents.empty())
    throw LineError(1, R"(this defines no Flume agent; one has a line such as "a1.channels = c1")");
  if (!options.agent.empty()) {
    if (std::ranges::find(agents, options.agent) == agents.end()) {
      throw Error("{} has no agent {}; {}", report.file(), quote(options.agent),
                  suggest(options.agent, agents));
    }
    agents = {options.agent};
  }
  std::vector<Json> topologies;
  for (const std::string& agent : agents) {
    if (Json topology = flume::Importer(agent, properties, report).run(); !topology.is_null()) {
      topologies.push_back(std::move(topology));
    }
  }
  return topologies;
}

}  // namespace rollway::importers::flume
