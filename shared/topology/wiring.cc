#include "shared/topology/wiring.h"

#include <algorithm>
#include <set>

#include "shared/base/text.h"

namespace rollway::topology {
namespace {

using enum Type::Form;

// Reports mentions of names that the section does not have. Returns the names that options below `by`
// mention, with each misspelling corrected to the name that it resembles.
std::set<std::string> check_names(const Json& section, Type::Form form, std::string_view by,
                                  Normaliser& normaliser) {
  const std::vector<std::string> names = keys_of(section);
  const std::set<std::string> known(names.begin(), names.end());
  std::set<std::string> mentioned;
  for (const Mention& mention : normaliser.mentions()) {
    if (mention.form != form || !mention.path.starts_with(by) || normaliser.is_full()) continue;
    if (known.contains(mention.text)) {
      mentioned.insert(mention.text);
      continue;
    }
    normaliser.error(mention.location, mention.path,
                     fmt::format("there is no {} {}; {}", form == kSinkName ? "sink" : "channel",
                                 quote(mention.text), suggest(mention.text, names)));
    mentioned.insert(closest(mention.text, names));
  }
  return mentioned;
}

void check_channels(const Json& document, Normaliser& normaliser) {
  const std::set<std::string> filled =
      check_names(document["channels"], kChannelName, "sources.", normaliser);
  const std::set<std::string> read = check_names(document["channels"], kChannelName, "sinks.", normaliser);
  for (const JsonMember& channel : document["channels"].members()) {
    const std::string path = "channels." + channel.key;
    if (!read.contains(channel.key)) {
      normaliser.error(
          channel.key_location, path,
          fmt::format(R"(nothing reads this channel; add a sink with "channel": {}, or remove it)",
                      quote(channel.key)));
    } else if (!filled.contains(channel.key)) {
      normaliser.warning(channel.key_location, path,
                         "no source writes to this channel; it can only drain a backlog");
    }
  }
}

void check_sources(const Json& document, Normaliser& normaliser) {
  for (const JsonMember& source : document["sources"].members()) {
    const std::string path = "sources." + source.key;
    if (!source.value.is_object()) continue;
    const std::vector<std::string> keys = keys_of(source.value);
    const auto given = [&keys](const std::string& key) { return std::ranges::count(keys, key) > 0; };
    if (given("channels") && given("selector")) {
      normaliser.error(source.value["channels"].location, path + ".channels",
                       R"(a source has "channels" or "selector", not both; remove one)");
    } else if (!given("selector") && (!given("channels") || source.value["channels"] == Json::list())) {
      normaliser.error(source.key_location, path, R"(this source has no channel; add "channels": [...])");
    }
  }
}

// In a reload a source may take over another's port, so a node would not notice two sources on one port.
void check_ports(const Json& document, Normaliser& normaliser) {
  std::map<std::pair<std::string, std::string>, std::string> owners;
  for (const JsonMember& source : document["sources"].members()) {
    const Json& listen = source.value["listen"];
    if (!listen.is_text() || listen.text().ends_with(":0")) continue;
    const std::string transport = source.value.has("transport") ? source.value["transport"].text() : "tcp";
    for (const char* used : {"tcp", "udp"}) {
      if (transport != used && transport != "both") continue;
      const auto [owner, is_new] = owners.emplace(std::pair(listen.text(), used), source.key);
      if (is_new) continue;
      normaliser.error(listen.location, fmt::format("sources.{}.listen", source.key),
                       fmt::format("{}: address in use by the source {}; give each its own port",
                                   printable(listen.text()), quote(owner->second)));
      break;
    }
  }
}

// A channel has one way to pick a sink, so a group holds all the sinks of one channel and no others.
void check_groups(const Json& document, Normaliser& normaliser) {
  const Json& sinks = document["sinks"];
  check_names(sinks, kSinkName, "sink_groups.", normaliser);
  std::map<std::string, std::string> group_of_sink;
  std::map<std::string, std::string> group_of_channel;
  for (const JsonMember& group : document["sink_groups"].members()) {
    std::string channel;
    for (const Json& member : group.value["sinks"].items()) {
      const std::string reads = read_options<SinkWiring>(sinks[member.text()]).channel;
      if (reads.empty()) continue;
      if (channel.empty()) channel = reads;
      const std::string path = fmt::format("sink_groups.{}.sinks", group.key);
      if (const auto [other, is_new] = group_of_sink.emplace(member.text(), group.key); !is_new) {
        normaliser.error(member.location, path,
                         fmt::format("{} is already in the group {}; list it once", quote(member.text()),
                                     quote(other->second)));
      } else if (reads != channel) {
        normaliser.error(member.location, path,
                         fmt::format("{} reads {}, but this group reads {}; give them one channel",
                                     quote(member.text()), quote(reads), quote(channel)));
      }
    }
    if (!channel.empty()) group_of_channel.emplace(channel, group.key);
  }

  std::map<std::string, std::string> first_reader;
  for (const JsonMember& sink : sinks.members()) {
    const Json& channel = sink.value["channel"];
    const std::string path = fmt::format("sinks.{}.channel", sink.key);
    if (const auto group = group_of_channel.find(channel.text()); group != group_of_channel.end()) {
      if (group_of_sink[sink.key] == group->second) continue;
      normaliser.error(channel.location, path,
                       fmt::format("the group {} reads this channel; put this sink in that group, or give it "
                                   "its own channel",
                                   quote(group->second)));
    } else if (const auto [first, is_new] = first_reader.emplace(channel.text(), sink.key);
               !is_new && channel.is_text()) {
      normaliser.warning(
          channel.location, path,
          fmt::format("{} reads this channel too, so each event goes to only one of them; for a copy "
                      "each, give each its own channel",
                      quote(first->second)));
    }
  }
}

}  // namespace

void check_wiring(const Json& document, Normaliser& normaliser) {
  check_sources(document, normaliser);
  check_ports(document, normaliser);
  check_channels(document, normaliser);
  check_groups(document, normaliser);
}

}  // namespace rollway::topology
