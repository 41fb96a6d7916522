#include "controller/commands/why/event_path.h"

#include <algorithm>

#include "controller/console/output.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

using console::age_of;
using model::entry_or_empty;

std::string by_reason(const status::ByName<int64_t>& counts) {
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [reason, count] : counts) parts.push_back(fmt::format("{} as {}", count, reason));
  return join(parts, ", ");
}

std::string events(int64_t count) { return console::counted(count, "event"); }

}  // namespace

// A topology on a node, and how far its sentences are indented.
struct EventPath::Position {
  const model::NodeReport& node;
  const std::string& topology;
  size_t depth;

  const status::Topology& status() const { return node.topology(topology); }
  Position deeper() const { return {node, topology, depth + 1}; }
  std::string name(const std::string& part) const { return fmt::format("{} on {}", part, node.identity.id); }
};

void EventPath::say(size_t depth, const std::string& sentence) {
  lines.push_back(std::string(2 * depth, ' ') + sentence);
}

void EventPath::follow(const model::SourceOnNode& source, size_t depth) {
  const std::string key = join({source.node, source.topology, source.source}, "/");
  if (const auto [known, is_new] = followed_.try_emplace(key); !is_new) {
    blockage = known->second;
    return;
  }
  visited_nodes.insert(source.node);
  blockage.reset();
  const Position at{nodes_.at(source.node), source.topology, depth};
  const status::Source& status = entry_or_empty(at.status().sources, source.source);
  if (status.blocked_since)
    say(depth, fmt::format("The source has been waiting for room for {}.", age_of(*status.blocked_since)));
  describe_interceptors(at, status);
  describe_losses(at);
  const model::Diagram diagram = diagram_of_(at.node, source.topology);
  for (const model::Arrow& arrow : diagram.arrows) {
    if (arrow.from == "sources." + source.source) describe_channel(at, diagram, arrow);
  }
  if (const auto& letters = at.node.status.dead_letters; letters && letters->trouble) {
    say(depth, fmt::format("The dead letters are in trouble: {}.", *letters->trouble));
    if (!blockage) blockage = fmt::format("{}: {}", at.name("the dead letters"), *letters->trouble);
  }
  if (at.node.status.cut) say(depth, "This node's status is too long, so it leaves details out.");
  followed_[key] = blockage;
}

void EventPath::describe_interceptors(const Position& at, const status::Source& source) {
  for (const status::Step& step : source.interceptors) {
    const std::string name = fmt::format("{} ({})", step.step, step.type);
    std::vector<std::string> effects;
    if (step.filtered > 0) effects.push_back("filtered out " + events(step.filtered));
    if (step.unmatched > 0) effects.push_back("did not match " + events(step.unmatched));
    if (step.limit > 0) effects.push_back("hit its limit on " + events(step.limit));
    if (step.failed > 0)
      effects.push_back(fmt::format("failed on {} ({})", events(step.failed), step.error.value_or("")));
    if (effects.empty()) continue;
    say(at.depth, fmt::format("Of all that the source took, {} {}.", name, join(effects, ", and ")));
    if (step.filtered > 0) losses.push_back("filtered by " + at.name(name));
  }
}

void EventPath::describe_losses(const Position& at) {
  const status::Topology& status = at.status();
  if (!status.dropped.empty()) {
    say(at.depth, fmt::format("The topology has dropped events: {}.", by_reason(status.dropped)));
    losses.push_back(at.name("dropped"));
  }
  if (!status.dead_lettered.empty()) {
    say(at.depth, fmt::format("The topology has made dead letters: {}. See rollwayd dead-letters there.",
                              by_reason(status.dead_lettered)));
    losses.push_back(at.name("among the dead letters"));
  }
}

void EventPath::describe_channel(const Position& at, const model::Diagram& diagram,
                                 const model::Arrow& arrow) {
  const status::Channel& channel =
      entry_or_empty(at.status().channels, arrow.to.substr(arrow.to.find('.') + 1));
  const int64_t queued = channel.queued;
  say(at.depth,
      fmt::format("{} ({}) takes {} and holds {}.", arrow.to, channel.type,
                  arrow.label.empty() ? "every event" : fmt::format("some events ({})", arrow.label),
                  queued == 0 ? "none now" : std::to_string(queued)));
  if (channel.trouble) say(at.depth + 1, fmt::format("It is in trouble: {}.", *channel.trouble));

  // One sink that works is enough.
  const Blockage before = blockage;
  std::vector<Blockage> sinks;
  for (const model::Arrow& next : diagram.arrows) {
    if (next.from == arrow.to)
      sinks.push_back(
          describe_sink(at.deeper(), *std::ranges::find(diagram.boxes, next.to, &model::Box::id)));
  }
  Blockage here;
  if (!sinks.empty() && std::ranges::all_of(sinks, [](const Blockage& sink) { return sink.has_value(); })) {
    here = sinks.front();
  } else if (channel.trouble) {
    here = fmt::format("{}: {}", at.name(arrow.to), *channel.trouble);
  }
  blockage = before || arrow.optional ? before : here;
  if (channel.type != "file" || queued == 0) return;
  stored += queued;
  if (!stored_blockage) stored_blockage = here;
}

EventPath::Blockage EventPath::describe_sink(const Position& at, const model::Box& box) {
  const status::Sink& sink = entry_or_empty(at.status().sinks, box.name);
  const std::string name =
      fmt::format("{} ({}{}{})", box.id, box.type, box.detail.empty() ? "" : " to ", box.detail);
  Blockage here;
  if (sink.trouble) {
    const std::string age = age_of(sink.trouble_since.value_or(0));
    say(at.depth, fmt::format("{} has been blocked for {}: {}.", name, age, *sink.trouble));
    here = fmt::format("{}, for {}: {}", at.name(box.id), age, *sink.trouble);
  } else if (sink.last_ack) {
    say(at.depth,
        fmt::format("{} has delivered {}, the last {} ago.", name, events(sink.out), age_of(*sink.last_ack)));
  } else {
    say(at.depth, fmt::format("{} has delivered nothing yet.", name));
  }
  // What is wrong beyond a host is the cause, and the sink's own trouble only its effect.
  Blockage cause;
  bool has_open_host = false;
  for (const auto& [address, host] : sink.hosts) {
    const Blockage beyond = describe_host(at.deeper(), address, host);
    has_open_host |= !beyond && host.connected;
    if (!cause) cause = beyond;
  }
  return cause && !has_open_host ? cause : here;
}

EventPath::Blockage EventPath::describe_host(const Position& at, const std::string& address,
                                             const status::Host& host) {
  const model::SourceOnNode* const receiver = receivers_.find(at.node, address);
  std::string sentence = address + " is no known listener of this fleet";
  if (receiver != nullptr) {
    sentence = fmt::format("{} is {}/sources.{} on {}", address, receiver->topology, receiver->source,
                           receiver->node);
    if (const model::NodeReport& next = nodes_.at(receiver->node); !next.is_serving()) {
      say(at.depth,
          fmt::format("{}, which is offline and was last heard {} ago.", sentence, age_of(next.heard_at)));
      return host.connected ? Blockage() : receiver->node + ", which is offline";
    }
  }
  if (host.blocked_since) {
    sentence += ", and has acknowledged nothing for " + age_of(*host.blocked_since);
  } else if (!host.connected && host.error) {
    sentence += ", and is unreachable: " + *host.error;
  }
  say(at.depth, sentence + ".");
  blockage.reset();
  if (receiver != nullptr) follow(*receiver, at.depth + 1);
  return !blockage && host.blocked_since ? address + ", which does not acknowledge" : blockage;
}

}  // namespace rollway::commands
