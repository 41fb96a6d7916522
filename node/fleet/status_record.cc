#include "node/fleet/status_record.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <utility>

namespace rollway::fleet {
namespace {

constexpr Millis kRecentWindow = 3s;
constexpr Millis kClosestSamples = 250ms;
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
    constexpr size_t kMaxKept = 8;
    if (section.members().size() > kMaxKept) section.members().resize(kMaxKept);
  });
}

void cut_to_counters(Json& topology) {
  keep_only(topology, {"desired", "running", "state", "error", "rollout", "pinned", "target", "events"});
}

void cut_to_state(Json& topology) { keep_only(topology, {"desired", "running", "state", "rollout"}); }

// In the order in which they give up their details.
enum class Priority { kHealthy, kTroubled, kAskedAbout, kOnTrial };

Priority priority_of(const std::string& name, const Json& status) {
  const Json& topology = status["topologies"][name];
  if (topology["trial"].flag()) return Priority::kOnTrial;
  for (const JsonMember& answer : status["explanations"].members()) {
    for (const Json& reader : answer.value.items()) {
      if (reader["topology"].text() == name) return Priority::kAskedAbout;
    }
  }
  bool is_troubled =
      topology.has("error") || topology["state"].text() != "running" ||
      topology["events"]["dropped"].integer() + topology["events"]["dead_lettered"].integer() > 0;
  for (const char* section : kSections) {
    for (const JsonMember& component : topology[section].members())
      is_troubled = is_troubled || component.value.has("trouble");
  }
  return is_troubled ? Priority::kTroubled : Priority::kHealthy;
}

// Leaves nothing but a name and a version of those that run what they should.
void move_to_brief(Json& status, const std::set<std::string>& names) {
  Json brief = status["brief"];
  std::erase_if(status.at("topologies").members(), [&](const JsonMember& topology) {
    const bool is_moved = names.contains(topology.key) && topology.value["state"].text() == "running";
    if (is_moved) brief.set(topology.key, topology.value["running"]);
    return is_moved;
  });
  if (!brief.is_null()) status.set("brief", std::move(brief));
}

void cut_down(Json& status, size_t limit) {
  const auto fits = [&] { return status.dump().size() <= limit; };
  if (fits()) return;
  status.set("cut", true);
  constexpr std::array<void (*)(Json&), 4> kCuts{[](Json& topology) { shorten(topology, 10, 1000); },
                                                 [](Json& topology) { shorten(topology, 2, 300); },
                                                 cut_component_details, cut_quiet_components};
  for (const auto cut : kCuts) {
    for (JsonMember& topology : status.at("topologies").members()) cut(topology.value);
    if (fits()) return;
  }

  std::map<Priority, std::set<std::string>> names;
  for (const JsonMember& topology : status["topologies"].members()) {
    // An outage troubles them all, and a few told in full say more than all of them by name alone.
    constexpr size_t kMaxTroubled = 8;
    const Priority priority = priority_of(topology.key, status);
    const bool is_one_of_many = priority == Priority::kTroubled && names[priority].size() == kMaxTroubled;
    names[is_one_of_many ? Priority::kHealthy : priority].insert(topology.key);
  }
  for (const auto& [priority, alike] : names) {
    if (priority == Priority::kOnTrial) status.erase("explanations");
    for (const auto cut : {cut_to_counters, cut_to_state}) {
      for (const std::string& name : alike) cut(status.at("topologies").at(name));
      if (fits()) return;
    }
    if (priority != Priority::kOnTrial) move_to_brief(status, alike);
    if (fits()) return;
  }
  keep_only(status, {"id", "pid", "version", "labels", "at", "topologies", "brief", "stopped", "cut"});
  for (const char* list : {"brief", "topologies"}) {
    while (!fits() && !status[list].members().empty()) status.at(list).members().pop_back();
  }
}

}  // namespace

Json fit_status(Json status, size_t limit) {
  cut_down(status, limit);
  // The result is kept until the next, and a copy has none of the room that the details took.
  return {std::as_const(status)};
}

void RecentEvents::annotate(Json& status, Instant time) {
  while (samples_.size() > 1 && time - samples_[1].time >= kRecentWindow) samples_.pop_front();
  Sample sample{time};
  for (JsonMember& topology : status.at("topologies").members()) {
    Counts& counts = sample.counts[topology.key];
    for (size_t i = 0; i < kCounters.size(); ++i)
      counts[i] = topology.value["events"][kCounters[i]].integer();
    if (samples_.empty()) continue;
    Sample& old = samples_.front();
    Json recent = Json::object({{"ms", std::chrono::duration_cast<Millis>(time - old.time).count()}});
    for (size_t i = 0; i < kCounters.size(); ++i)
      recent.set(kCounters[i], std::max<int64_t>(0, counts[i] - old.counts[topology.key][i]));
    topology.value.set("recent", std::move(recent));
  }
  if (samples_.empty() || time - samples_.back().time >= kClosestSamples)
    samples_.push_back(std::move(sample));
}

}  // namespace rollway::fleet
