#include "shared/topology/wiring.h"

#include <algorithm>
#include <set>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/text/template.h"

namespace rollway::topology {
namespace {

using enum Type::Form;

std::vector<std::string> names_in(const Json& section) {
  std::vector<std::string> names;
  for (const JsonMember& member : section.members()) names.push_back(member.key);
  return names;
}

// Reports mentions that name nothing in the section. Returns the names that options below `by` mention,
// with each misspelling taken for the name that it resembles.
std::set<std::string> check_names(const Json& section, Type::Form form, std::string_view by,
                                  Normaliser& normaliser) {
  const std::vector<std::string> names = names_in(section);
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
    const auto given = [&source](std::string_view key) {
      const auto& members = source.value.members();
      return std::any_of(members.begin(), members.end(),
                         [key](const JsonMember& member) { return member.key == key; });
    };
    if (given("channels") && given("selector")) {
      normaliser.error(source.value["channels"].location, path + ".channels",
                       R"(a source has "channels" or "selector", not both; remove one)");
    } else if (!given("selector") && (!given("channels") || source.value["channels"] == Json::list())) {
      normaliser.error(source.key_location, path, R"(this source leads nowhere; add "channels": [...])");
    }
  }
}

// A node lets a source take a port over from another of its topology, so no version may name one twice.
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

// A channel's events have one policy, so a group holds all the sinks of one channel and no others.
void check_groups(const Json& document, Normaliser& normaliser) {
  const Json& sinks = document["sinks"];
  check_names(sinks, kSinkName, "sink_groups.", normaliser);
  std::map<std::string, std::string> group_of_sink;
  std::map<std::string, std::string> group_of_channel;
  for (const JsonMember& group : document["sink_groups"].members()) {
    std::string channel;
    for (const Json& member : group.value["sinks"].items()) {
      const std::string& reads = sinks[member.text()]["channel"].text();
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
      normaliser.error(
          channel.location, path,
          fmt::format(
              "the group {} reads this channel; put this sink in that group, or give it its own channel",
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

bool overlap(const std::string& a, const std::string& b) {
  return a == b || b.empty() || a.starts_with(b + ".") || b.starts_with(a + ".") || a.starts_with(b + "[") ||
         a.find('*') != std::string::npos;
}

bool removes_by_regex(const Json& steps) {
  return std::ranges::any_of(steps.items(), [](const Json& step) {
    const std::string& type = step["type"].text();
    return ((type == "remove_fields" || type == "keep_fields") && step.has("regex")) ||
           removes_by_regex(step["then"]) || removes_by_regex(step["else"]);
  });
}

void check_fields(const Json& document, const Catalog& catalog, Normaliser& normaliser) {
  for (const JsonMember& sink : document["sinks"].members()) {
    const Declaration* declaration = catalog.find(ComponentKind::kSink, sink.value["type"].text());
    if (declaration == nullptr || declaration->carries_fields) return;
    if (sink.value.has("codec") && sink.value["codec"].text() != "raw") return;
  }
  std::set<std::string> used;
  // Such a step may use any field that a parser makes.
  for (const JsonMember& source : document["sources"].members()) {
    if (removes_by_regex(source.value["interceptors"])) used.insert("*");
  }
  for (const Mention& mention : normaliser.mentions()) {
    if (mention.form == kField && mention.location.line != 0) used.insert(mention.text);
    if (mention.form != kTemplate) continue;
    const text::Template parsed(mention.text);
    for (const std::string& field : parsed.fields()) used.insert(field);
    if (parsed.uses_time()) used.insert("@timestamp");
  }
  // One option may make many fields, and is worth its place if any of them is used.
  std::set<std::string> handled;
  for (const Mention& mention : normaliser.mentions()) {
    const auto uses_it = [&mention](const std::string& field) { return overlap(field, mention.text); };
    if (mention.text == "@body" || std::any_of(used.begin(), used.end(), uses_it))
      handled.insert(mention.path);
  }
  for (const Mention& mention : normaliser.mentions()) {
    // A default has no location, and the user no way to act on a warning about it.
    if (mention.form != kNewField || mention.location.line == 0 || !handled.insert(mention.path).second)
      continue;
    normaliser.warning(
        mention.location, mention.path,
        fmt::format(R"(no sink will use the field{}; set "codec": "json" on a sink, or leave it out)",
                    mention.text.empty() ? "s that this makes" : " " + quote(mention.text)));
  }
}

using Places = std::set<std::pair<size_t, size_t>>;

// Where the targets are written to which a `rename` moves the body.
void find_body_moves(const Json& steps, Places& places) {
  for (const Json& step : steps.items()) {
    find_body_moves(step["then"], places);
    find_body_moves(step["else"], places);
    if (step["type"].text() != "rename") continue;
    for (const JsonMember& move : step["fields"].members()) {
      if (move.key == "@body" || move.key == "message")
        places.emplace(move.value.location.line, move.value.location.column);
    }
  }
}

void check_hidden_fields(const Json& document, Normaliser& normaliser) {
  Places moves;
  for (const JsonMember& source : document["sources"].members())
    find_body_moves(source.value["interceptors"], moves);
  // The source whose steps so far have moved the body away.
  std::string bodiless;
  for (const Mention& mention : normaliser.mentions()) {
    if (mention.form != kNewField) continue;
    const std::string source = mention.path.substr(0, mention.path.find(".interceptors"));
    if (moves.contains({mention.location.line, mention.location.column})) bodiless = source;
    if (mention.text == "@body") bodiless.clear();
    if (mention.text != "message" || source == bodiless) continue;
    normaliser.warning(
        mention.location, mention.path,
        R"(the body is written as "message", and hides this field; to replace the body, write "@body")");
  }
}

// A sink renders a template once for all the events that share their fields, so it cannot show the body.
void check_sink_templates(Normaliser& normaliser) {
  const bool has_message_field = std::ranges::any_of(normaliser.mentions(), [](const Mention& mention) {
    return mention.form == kNewField && mention.text == "message";
  });
  for (const Mention& mention : normaliser.mentions()) {
    if (mention.form != kTemplate || !mention.path.starts_with("sinks.")) continue;
    for (const std::string& field : text::Template(mention.text).fields()) {
      if (field != "@body" && (field != "message" || has_message_field)) continue;
      normaliser.warning(
          mention.location, mention.path,
          fmt::format(R"(a sink's template reads fields, so %{{{}}} is never the body; "copy" )"
                      R"("@body" to "@metadata.body" in the source, and name that)",
                      field));
    }
  }
}

// A parser that keeps its text keeps what a later step removes from the fields. `keeper` is its type.
void check_kept_text(const Json& steps, const std::string& path, std::vector<Diagnostic>& pending,
                     std::string& parser) {
  for (size_t i = 0; i < steps.items().size(); ++i) {
    const Json& step = steps.items()[i];
    const std::string place = fmt::format("{}[{}]", path, i);
    check_kept_text(step["then"], place + ".then", pending, parser);
    check_kept_text(step["else"], place + ".else", pending, parser);
    const std::string& type = step["type"].text();
    const auto is_body = [](const std::string& name) { return name == "@body" || name == "message"; };
    const auto is_metadata = [](const std::string& name) { return name.starts_with("@metadata"); };
    const bool parses_whole_text = type == "parse_json" || type == "key_value" || type == "csv";
    if (parses_whole_text && (!step.has("field") || is_body(step["field"].text()))) {
      parser = step["keep_original"].flag() ? type : "";
    } else if (type == "remove_fields" && std::ranges::any_of(step["fields"].texts(), is_body)) {
      parser.clear();
      pending.clear();
    } else if (!parser.empty() &&
               (type == "keep_fields" ||
                (type == "remove_fields" &&
                 (step.has("regex") || !std::ranges::all_of(step["fields"].texts(), is_metadata))))) {
      const std::string advice = parser == "parse_json"
                                     ? R"(take "keep_original" out of parse_json)"
                                     : fmt::format(R"(set "keep_original": false in {})", parser);
      pending.push_back({false, step.location, place, "the body still holds what this removes; " + advice});
    }
  }
}

void check_removals(const Json& document, Normaliser& normaliser) {
  for (const JsonMember& source : document["sources"].members()) {
    std::vector<Diagnostic> pending;
    std::string parser;
    check_kept_text(source.value["interceptors"], "sources." + source.key + ".interceptors", pending, parser);
    for (const Diagnostic& found : pending) normaliser.warning(found.location, found.path, found.message);
  }
}

}  // namespace

void check_wiring(const Json& document, const Catalog& catalog, Normaliser& normaliser) {
  if (normaliser.is_full()) return;
  check_sources(document, normaliser);
  check_ports(document, normaliser);
  check_channels(document, normaliser);
  check_groups(document, normaliser);
  check_hidden_fields(document, normaliser);
  check_sink_templates(normaliser);
  check_removals(document, normaliser);
  if (normaliser.error_count() == 0) check_fields(document, catalog, normaliser);
}

}  // namespace rollway::topology
