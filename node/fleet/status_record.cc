#include "node/fleet/status_record.h"

#include <algorithm>
#include <array>
#include <functional>

namespace rollway::fleet {
namespace {

constexpr Millis kRecentWindow = 3s;
constexpr std::array kSections{"sources", "channels", "sinks"};

void shorten(Json& json, size_t most_items, size_t longest_text) {
  if (json.is_text() && json.text().size() > longest_text) json = json.text().substr(0, longest_text) + "...";
  if (json.items().size() > most_items) json.items().resize(most_items);
  for (Json& item : json.items()) shorten(item, most_items, longest_text);
  for (JsonMember& member : json.members()) shorten(member.value, most_items, longest_text);
}

void keep_only(Json& object, std::initializer_list<std::string_view> keys) {
  std::erase_if(object.members(), [&](const JsonMember& member) {
    return std::find(keys.begin(), keys.end(), member.key) == keys.end();
  });
}

void for_sections(Json& topology, const std::function<void(Json& section)>& change) {
  for (const char* section : kSections) {
    if (topology.has(section)) change(topology.at(section));
  }
}

void cut_component_details(Json& topology) {
  for_sections(topology, [](Json& section) {
    for (JsonMember& component : section.members()) {
      keep_only(component.value, {"type", "in", "out", "in_flight", "last_ack", "queued", "stranded", "lag",
                                  "connections", "listen", "trouble", "trouble_since", "blocked_since"});
    }
  });
}

void cut_quiet_components(Json& topology) {
  for_sections(topology, [](Json& section) {
    std::erase_if(section.members(), [](const JsonMember& component) {
      return !component.value.has("trouble") && component.value["in_flight"].integer() == 0;
    });
    constexpr size_t kMostKept = 8;
    if (section.members().size() > kMostKept) section.members().resize(kMostKept);
  });
}

void cut_to_counters(Json& topology) {
  keep_only(topology, {"desired", "running", "state", "error", "rollout", "pinned", "target", "events"});
}

void cut_to_state(Json& topology) { keep_only(topology, {"desired", "running", "state", "rollout"}); }

}  // namespace

Json fit_status(Json status, size_t limit) {
  const auto fits = [&] { return status.dump().size() <= limit; };
  if (fits()) return status;
  status.set("cut", true);
  constexpr std::array<void (*)(Json&), 6> kCuts{[](Json& topology) { shorten(topology, 10, 1000); },
                                                 [](Json& topology) { shorten(topology, 2, 300); },
                                                 cut_component_details,
                                                 cut_quiet_components,
                                                 cut_to_counters,
                                                 cut_to_state};
  for (const auto cut : kCuts) {
    for (JsonMember& topology : status.at("topologies").members()) cut(topology.value);
    if (fits()) return status;
  }
  keep_only(status, {"id", "pid", "version", "labels", "topologies", "stopped", "cut"});
  while (!fits() && !status["topologies"].members().empty()) status.at("topologies").members().pop_back();
  return status;
}

void RecentEvents::annotate(Json& status, Instant time) {
  while (samples_.size() > 1 && time - samples_[1].time >= kRecentWindow) samples_.pop_front();
  Sample sample{time};
  for (JsonMember& topology : status.at("topologies").members()) {
    const Json& events = sample.events.set(topology.key, topology.value["events"]);
    if (samples_.empty()) continue;
    const Sample& old = samples_.front();
    Json recent = Json::object({{"ms", std::chrono::duration_cast<Millis>(time - old.time).count()}});
    for (const char* counter : {"in", "out", "queued", "dead_lettered", "dropped"}) {
      const int64_t growth = events[counter].integer() - old.events[topology.key][counter].integer();
      recent.set(counter, std::max<int64_t>(0, growth));
    }
    topology.value.set("recent", std::move(recent));
  }
  samples_.push_back(std::move(sample));
}

}  // namespace rollway::fleet
