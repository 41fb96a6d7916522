#include "controller/commands/why/explanation.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "controller/console/output.h"
#include "controller/model/nodes/receiver_index.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

using console::age_of;
using console::counted;
using console::version_name;
using model::entry_or_empty;
using enum Explanation::Verdict;

std::string by_reason(const status::ByName<int64_t>& counts) {
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [reason, count] : counts) parts.push_back(fmt::format("{} as {}", count, reason));
  return join(parts, ", ");
}

std::string events(int64_t count) { return counted(count, "event"); }

// A hop that holds events up, and why.
using Blockage = std::optional<std::string>;

// A topology on a node, and how far its sentences are indented.
struct Position {
  const model::NodeReport& node;
  const std::string& topology;
  size_t depth;

  const status::Topology& status() const { return node.topology(topology); }
  Position deeper() const { return {node, topology, depth + 1}; }
  std::string name(const std::string& part) const { return fmt::format("{} on {}", part, node.identity.id); }
};

// Follows events from a source through its interceptors, channels and sinks, and on through the nodes that
// those send to. It describes each step, and collects what would explain a missing line.
class EventPath {
 public:
  EventPath(const model::Nodes& nodes, const DiagramOf& diagram_of)
      : nodes_(nodes), receivers_(nodes), diagram_of_(diagram_of) {}

  void follow(const model::SourceOnNode& source, size_t depth) {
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

  std::vector<std::string> lines;
  // The blocked hop that is furthest downstream, and so holds up those before it.
  Blockage blockage;
  // Where events were filtered, dropped or dead-lettered.
  std::vector<std::string> losses;
  // Events that are acknowledged already, and wait on a disk.
  int64_t stored = 0;
  // What holds up some of those, even if new events can go another way.
  Blockage stored_blockage;
  std::set<std::string> visited_nodes;

 private:
  void describe_interceptors(const Position& at, const status::Source& source) {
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

  void describe_losses(const Position& at) {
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

  void describe_channel(const Position& at, const model::Diagram& diagram, const model::Arrow& arrow) {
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

  // This and describe_host() return what holds events up there or downstream.
  Blockage describe_sink(const Position& at, const model::Box& box) {
    const status::Sink& sink = entry_or_empty(at.status().sinks, box.name);
    const std::string name =
        fmt::format("{} ({}{}{})", box.id, box.type, box.detail.empty() ? "" : " to ", box.detail);
    Blockage here;
    if (sink.trouble) {
      const std::string age = age_of(sink.trouble_since.value_or(0));
      say(at.depth, fmt::format("{} has been blocked for {}: {}.", name, age, *sink.trouble));
      here = fmt::format("{}, for {}: {}", at.name(box.id), age, *sink.trouble);
    } else if (sink.last_ack) {
      say(at.depth, fmt::format("{} has delivered {}, the last {} ago.", name, events(sink.out),
                                age_of(*sink.last_ack)));
    } else {
      say(at.depth, fmt::format("{} has delivered nothing yet.", name));
    }
    if (sink.staged && sink.staged->events > 0) {
      say(at.depth + 1, fmt::format("It has staged {} on the node's disk for upload, the oldest {} ago.",
                                    events(sink.staged->events), age_of(sink.staged->oldest.value_or(0))));
      stored += sink.staged->events;
      if (!stored_blockage) stored_blockage = here;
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

  Blockage describe_host(const Position& at, const std::string& address, const status::Host& host) {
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

  void say(size_t depth, const std::string& sentence) {
    lines.push_back(std::string(2 * depth, ' ') + sentence);
  }

  const model::Nodes& nodes_;
  const model::ReceiverIndex receivers_;
  const DiagramOf& diagram_of_;
  // The blockage at or beyond each source that has been followed.
  std::map<std::string, Blockage> followed_;
};

std::string describe_file(const status::File& file) {
  std::string subject = "The file";
  if (file.rotated_to) subject = fmt::format("A rotation of it, now {},", *file.rotated_to);
  if (file.deleted) subject = "A deleted rotation, which is still held open,";
  if (!file.size) return fmt::format("{} cannot be read: {}.", subject, file.trouble.value_or(""));
  return fmt::format("{} has {}: {} are read, and {} acknowledged.{}", subject, counted(*file.size, "byte"),
                     file.read.value_or(0), file.acknowledged.value_or(0),
                     file.trouble ? fmt::format(" It is in trouble: {}.", *file.trouble) : "");
}

// Sets the verdict and the summary.
void summarise(const std::vector<status::File>& files, const EventPath& path, Explanation& explanation) {
  int64_t unacknowledged = 0;
  std::optional<std::string> trouble;
  for (const status::File& file : files) {
    unacknowledged += std::max<int64_t>(0, file.size.value_or(0) - file.acknowledged.value_or(0));
    if (!trouble) trouble = file.trouble;
  }
  const auto conclude = [&](Explanation::Verdict verdict, std::string summary) {
    explanation.verdict = verdict;
    explanation.summary = std::move(summary);
  };
  if (unacknowledged > 0 && path.blockage) {
    conclude(kBlocked, fmt::format("Its lines are held up at {}.", *path.blockage));
  } else if (path.stored_blockage) {
    conclude(kBlocked, fmt::format("Its lines may be queued on disk, behind {}.", *path.stored_blockage));
  } else if (trouble) {
    conclude(kUnreadable, fmt::format("It cannot be read: {}.", *trouble));
  } else if (unacknowledged > 0) {
    conclude(kUnderWay, fmt::format("It is being read, with {} still to be acknowledged. A last line waits "
                                    "for its line end, and a multiline record for its timeout.",
                                    counted(unacknowledged, "byte")));
  } else if (path.stored > 0) {
    conclude(kUnderWay, fmt::format("All of it is read, and its last lines may be among {} queued on disk.",
                                    counted(path.stored, "event")));
  } else {
    conclude(kDelivered, "All that is to be read of it is read and acknowledged.");
    if (path.blockage)
      explanation.summary += fmt::format(" New lines would be held up at {}.", *path.blockage);
  }
  if (!path.losses.empty())
    explanation.summary += fmt::format(" A missing line may have been {}.", join(path.losses, ", or "));
}

Explanation explain_reader(const model::Nodes& nodes, const model::NodeReport& node,
                           const status::FileReader& reader, const DiagramOf& diagram_of) {
  const status::FileExplanation& file = reader.file;
  const std::vector<status::File> files = file.files.value_or(std::vector<status::File>());
  const std::string name = fmt::format("sources.{} of {}", reader.source,
                                       version_name(reader.topology, node.topology(reader.topology).running));
  const std::string match = fmt::format("{} matches it with {}", name, file.pattern);
  if (file.excluded_by) {
    return {kExcluded,
            fmt::format("It is not read: {} excludes it with {}.", name, *file.excluded_by),
            {fmt::format("{}, but excludes it with {}.", match, *file.excluded_by)}};
  }
  const std::string first_line = match + (file.skipped ? ", but " + *file.skipped : "") + ".";
  if (file.skipped && files.empty())
    return {kSkipped, "It is not read: " + *file.skipped + ".", {first_line}};
  Explanation explanation{.lines = {first_line}};
  for (const status::File& rotation : files) explanation.lines.push_back("  " + describe_file(rotation));
  if (file.lost > 0)
    explanation.lines.push_back(
        fmt::format("  {} of it were gone before they could be read.", counted(file.lost, "byte")));
  if (file.vanished) {
    explanation.lines.emplace_back(
        "  An earlier file of this name was removed while it was not watched, so its last lines may be "
        "lost.");
  }
  EventPath path(nodes, diagram_of);
  path.follow({node.identity.id, reader.topology, reader.source}, 1);
  explanation.lines.insert(explanation.lines.end(), path.lines.begin(), path.lines.end());
  explanation.receivers.assign(path.visited_nodes.begin(), path.visited_nodes.end());
  summarise(files, path, explanation);
  return explanation;
}

// Lists what the node does read, so that the user can see a mistake in a path.
std::vector<std::string> list_file_sources(const model::NodeReport& node, const DiagramOf& diagram_of) {
  std::vector<std::string> lines;
  for (const auto& [name, topology] : node.status.topologies) {
    if (topology.running == 0) continue;
    for (const model::Box& box : diagram_of(node, name).boxes) {
      if (box.kind != model::Box::Kind::kSource || (box.type != "tail" && box.type != "spooldir")) continue;
      lines.push_back(
          fmt::format("{} of {} reads only {}.", box.id, version_name(name, topology.running), box.detail));
    }
  }
  if (lines.empty()) lines.push_back(fmt::format("{} runs no topology that reads files.", node.identity.id));
  return lines;
}

}  // namespace

Explanation explain_file(const model::Nodes& nodes, const model::NodeReport& node,
                         const std::vector<status::FileReader>& readers, const DiagramOf& diagram_of) {
  Explanation explanation{kUnmatched,
                          fmt::format("It is not read: no source on {} matches it.", node.identity.id)};
  if (readers.empty()) explanation.lines = list_file_sources(node, diagram_of);
  std::set<std::string> receivers;
  for (const status::FileReader& reader : readers) {
    const Explanation part = explain_reader(nodes, node, reader, diagram_of);
    explanation.lines.insert(explanation.lines.end(), part.lines.begin(), part.lines.end());
    receivers.insert(part.receivers.begin(), part.receivers.end());
    if (part.verdict >= explanation.verdict) continue;
    explanation.verdict = part.verdict;
    explanation.summary = part.summary;
  }
  for (const auto& [name, topology] : node.status.topologies) {
    if (topology.state != status::State::kRejected) continue;
    explanation.lines.push_back(fmt::format("{} is not in effect, because the node rejected it: {}.",
                                            version_name(name, topology.desired),
                                            topology.error.value_or("")));
  }
  receivers.erase(node.identity.id);
  explanation.receivers.assign(receivers.begin(), receivers.end());
  return explanation;
}

}  // namespace rollway::commands
