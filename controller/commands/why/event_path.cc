#include "controller/commands/why/event_path.h"

#include <algorithm>

#include "controller/console/output.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

std::string by_reason(const Json& counts) {
  std::vector<std::string> parts;
  for (const JsonMember& reason : counts.members()) {
    parts.push_back(fmt::format("{} as {}", reason.value.integer(), reason.key));
  }
  return join(parts, ", ");
}

std::string events(const Json& count) { return console::counted(count.integer(), "event"); }

}  // namespace

// A topology on a node, and how far its sentences are indented.
struct EventPath::Position {
  const model::NodeReport& node;
  const std::string& topology;
  size_t depth;

  const Json& status() const { return node.topology(topology); }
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
  blockage.clear();
  const Position position{nodes_.at(source.node), source.topology, depth};
  const Json& status = position.status()["sources"][source.source];
  if (status.has("blocked_since")) {
    say(depth, fmt::format("The source has been waiting for room for {}.",
                           console::age_of(status["blocked_since"].integer())));
  }
  tell_interceptors(position, status);
  tell_losses(position);
  const model::Diagram diagram = diagram_of_(position.node, source.topology);
  for (const model::Arrow& arrow : diagram.arrows) {
    if (arrow.from == "sources." + source.source) tell_channel(position, diagram, arrow);
  }
  if (const Json& letters = position.node.status["dead_letters"]; letters.has("trouble")) {
    say(depth, fmt::format("The dead letters are in trouble: {}.", letters["trouble"].text()));
    if (blockage.empty())
      blockage = fmt::format("{}: {}", position.name("the dead letters"), letters["trouble"].text());
  }
  if (position.node.status["cut"].flag())
    say(depth, "This node's status is too long, so it leaves details out.");
  followed_[key] = blockage;
}

void EventPath::tell_interceptors(const Position& position, const Json& source) {
  for (const Json& step : source["interceptors"].items()) {
    const std::string name = fmt::format("{} ({})", step["step"].text(), step["type"].text());
    std::vector<std::string> deeds;
    if (step.has("filtered")) deeds.push_back("filtered out " + events(step["filtered"]));
    if (step.has("unmatched")) deeds.push_back("did not match " + events(step["unmatched"]));
    if (step.has("limit")) deeds.push_back("hit its limit on " + events(step["limit"]));
    if (step.has("failed"))
      deeds.push_back(fmt::format("failed on {} ({})", events(step["failed"]), step["error"].text()));
    if (deeds.empty()) continue;
    say(position.depth, fmt::format("Of all that the source took, {} {}.", name, join(deeds, ", and ")));
    if (step.has("filtered")) leaks.push_back("filtered by " + position.name(name));
  }
}

void EventPath::tell_losses(const Position& position) {
  const Json& status = position.status();
  if (status.has("dropped")) {
    say(position.depth, fmt::format("The topology has dropped events: {}.", by_reason(status["dropped"])));
    leaks.push_back(position.name("dropped"));
  }
  if (status.has("dead_lettered")) {
    say(position.depth,
        fmt::format("The topology has made dead letters: {}. See rollwayd dead-letters there.",
                    by_reason(status["dead_lettered"])));
    leaks.push_back(position.name("among the dead letters"));
  }
}

void EventPath::tell_channel(const Position& position, const model::Diagram& diagram,
                             const model::Arrow& arrow) {
  const Json& channel = position.status()["channels"][arrow.to.substr(arrow.to.find('.') + 1)];
  const int64_t queued = channel["queued"].integer();
  say(position.depth,
      fmt::format("{} ({}) takes {} and holds {}.", arrow.to, channel["type"].text(),
                  arrow.label.empty() ? "every event" : fmt::format("some events ({})", arrow.label),
                  queued == 0 ? "none now" : std::to_string(queued)));
  if (channel.has("trouble"))
    say(position.depth + 1, fmt::format("It is in trouble: {}.", channel["trouble"].text()));

  // One sink that works is enough.
  const std::string before = blockage;
  std::vector<std::string> obstacles;
  for (const model::Arrow& next : diagram.arrows) {
    if (next.from != arrow.to) continue;
    const auto sink = std::find_if(diagram.boxes.begin(), diagram.boxes.end(),
                                   [&](const model::Box& box) { return box.id == next.to; });
    obstacles.push_back(tell_sink(position.deeper(), *sink));
  }
  std::string obstacle;
  if (!obstacles.empty() && std::count(obstacles.begin(), obstacles.end(), "") == 0) {
    obstacle = obstacles.front();
  } else if (channel.has("trouble")) {
    obstacle = fmt::format("{}: {}", position.name(arrow.to), channel["trouble"].text());
  }
  blockage = before.empty() && !arrow.is_optional ? obstacle : before;
  if (channel["type"].text() != "file" || queued == 0) return;
  stored += queued;
  if (stored_blockage.empty()) stored_blockage = obstacle;
}

std::string EventPath::tell_sink(const Position& position, const model::Box& box) {
  const Json& sink = position.status()["sinks"][box.name];
  const std::string name =
      fmt::format("{} ({}{}{})", box.id, box.type, box.detail.empty() ? "" : " to ", box.detail);
  std::string obstacle;
  if (sink.has("trouble")) {
    const std::string age = console::age_of(sink["trouble_since"].integer());
    say(position.depth, fmt::format("{} has been blocked for {}: {}.", name, age, sink["trouble"].text()));
    obstacle = fmt::format("{}, for {}: {}", position.name(box.id), age, sink["trouble"].text());
  } else if (sink.has("last_ack")) {
    say(position.depth, fmt::format("{} has delivered {}, the last {} ago.", name, events(sink["out"]),
                                    console::age_of(sink["last_ack"].integer())));
  } else {
    say(position.depth, fmt::format("{} has delivered nothing yet.", name));
  }
  // What is wrong beyond a host is the cause, and the sink's own trouble only its effect.
  std::string cause;
  bool has_open_host = false;
  for (const JsonMember& host : sink["hosts"].members()) {
    const std::string beyond = tell_host(position.deeper(), host.key, host.value);
    has_open_host |= beyond.empty() && host.value["connected"].flag();
    if (cause.empty()) cause = beyond;
  }
  return cause.empty() || has_open_host ? obstacle : cause;
}

std::string EventPath::tell_host(const Position& position, const std::string& address, const Json& host) {
  const model::SourceOnNode* const receiver = receivers_.find(position.node, address);
  std::string sentence = address;
  if (receiver == nullptr) {
    sentence += " is no known listener of this fleet";
  } else {
    sentence += fmt::format(" is {}/sources.{} on {}", receiver->topology, receiver->source, receiver->node);
  }
  const model::NodeReport* const next = receiver == nullptr ? nullptr : &nodes_.at(receiver->node);
  if (next != nullptr && !next->is_serving()) {
    say(position.depth, fmt::format("{}, which is offline and was last heard {} ago.", sentence,
                                    console::age_of(next->heard_at)));
    return host["connected"].flag() ? "" : fmt::format("{}, which is offline", receiver->node);
  }
  if (host.has("blocked_since")) {
    sentence += fmt::format(", and has acknowledged nothing for {}",
                            console::age_of(host["blocked_since"].integer()));
  } else if (!host["connected"].flag() && host.has("error")) {
    sentence += fmt::format(", and is out of reach: {}", host["error"].text());
  }
  say(position.depth, sentence + ".");
  blockage.clear();
  if (next != nullptr) follow(*receiver, position.depth + 1);
  if (blockage.empty() && host.has("blocked_since"))
    return fmt::format("{}, which does not acknowledge", address);
  return blockage;
}

}  // namespace rollway::commands
