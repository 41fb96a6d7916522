// The part of Pipeline that takes it from one version to the next.
#include "node/pipeline/pipeline.h"
#include "shared/base/address.h"

namespace rollway::pipeline {
namespace {

using enum topology::Change::Action;

interceptors::HostInfo surroundings_of(const Node& node) {
  return {
      host_name(), node.settings.plugin_dir,
      [&node](const std::string& path) { return node.permissions.read(path, interceptors::kMaxTableSize); },
      node.settings.id};
}

Json group_of(const topology::Topology& topology, const std::string& channel) {
  for (const auto& [name, group] : topology.sink_groups) {
    if (topology.sinks.at(group["sinks"].items().front().text())["channel"].text() == channel) return group;
  }
  return {};
}

}  // namespace

// All that a version needs and the running one lacks. Destroying it undoes its preparation.
struct Pipeline::Plan {
  std::map<std::string, std::shared_ptr<const BoundProcessor>> wirings;
  std::map<std::string, std::unique_ptr<SourceInstance>> sources;
  // By channel.
  std::map<std::string, std::vector<std::unique_ptr<SinkRunner>>> added_sinks;
  std::map<std::string, std::set<std::string>> kept_sinks;
};

void Pipeline::reload(topology::Topology next, const std::vector<topology::Change>& changes) {
  // Lanes and slots opened for a version that is then rejected are swept like removed ones.
  has_leftovers_ = true;
  review_soon();
  Plan plan = prepare(next, changes);
  commit_lanes(plan, next);
  commit_sources(plan, next, changes);
  topology_ = std::move(next);
  update_reserve();
}

Pipeline::Plan Pipeline::prepare(const topology::Topology& next,
                                 const std::vector<topology::Change>& changes) {
  Plan plan;
  for (const topology::ComponentKind kind :
       {topology::ComponentKind::kChannel, topology::ComponentKind::kSource,
        topology::ComponentKind::kSink}) {
    for (const topology::Change& change : changes) {
      if (change.kind != kind || change.action == kRemoved) continue;
      try {
        if (kind == topology::ComponentKind::kChannel) {
          open_channel(change.name);
        } else if (kind == topology::ComponentKind::kSource) {
          prepare_source(plan, change, next.sources.at(change.name));
        } else if (const Json& options = next.sinks.at(change.name); change.action == kKept) {
          plan.kept_sinks[options["channel"].text()].insert(change.name);
        } else {
          const std::string& channel = options["channel"].text();
          plan.added_sinks[channel].push_back(std::make_unique<SinkRunner>(context_, *channels_.at(channel),
                                                                           factories_, change.name, options));
        }
      } catch (const Error& error) {
        throw error.at(change.path());
      }
    }
  }
  return plan;
}

void Pipeline::prepare_source(Plan& plan, const topology::Change& change, const Json& options) {
  if (change.action == kKept) return;
  BoundProcessor bound{
      std::make_shared<const processing::Processor>(options, surroundings_of(context_.node))};
  for (const processing::Processor::Destination& destination : bound.processor->channels()) {
    bound.lanes.push_back(channels_.at(destination.channel));
  }
  plan.wirings[change.name] = std::make_shared<const BoundProcessor>(std::move(bound));
  if (change.action == kRewired) return;
  std::unique_ptr<SourceRunner>& slot = sources_[change.name];
  if (!slot) slot = std::make_unique<SourceRunner>(context_, change.name);
  plan.sources[change.name] = slot->build(factories_, options);
}

void Pipeline::commit_lanes(Plan& plan, const topology::Topology& next) {
  bool has_removed = false;
  for (const auto& [name, options] : topology_.channels) {
    if (next.channels.contains(name)) continue;
    channels_.at(name)->remove();
    has_removed = true;
  }
  for (const auto& [name, options] : next.channels) {
    ChannelRunner& lane = *channels_.at(name);
    if (has_removed && lane.state() != ChannelRunner::State::kRunning) lane.hold(true);
    lane.run(options, group_of(next, name), plan.kept_sinks[name], std::move(plan.added_sinks[name]));
  }
}

void Pipeline::commit_sources(Plan& plan, const topology::Topology& next,
                              const std::vector<topology::Change>& changes) {
  bool may_overtake = false;
  for (const topology::Change& change : changes) {
    if (change.kind != topology::ComponentKind::kSource ||
        (change.action != kRemoved && change.action != kReplaced))
      continue;
    SourceRunner& slot = *sources_.at(change.name);
    slot.stop();
    may_overtake |= change.action == kRemoved && slot.is_processing();
  }
  for (auto& [name, bound] : plan.wirings) sources_.at(name)->rewire(std::move(bound));
  for (auto& [name, source] : plan.sources) {
    SourceRunner& slot = *sources_.at(name);
    slot.hold(may_overtake);
    slot.start(std::move(source), next.sources.at(name)["type"].text());
  }
}

}  // namespace rollway::pipeline
