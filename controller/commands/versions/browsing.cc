#include "controller/commands/versions/commands.h"
#include "controller/console/output.h"
#include "controller/model/versions/difference.h"
#include "controller/model/versions/history.h"
#include "shared/base/table.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

Json summary_of(const fleet::Target& target) {
  Json json = Json::object({{"target", target.name}, {"members", target.members.to_json()}});
  if (target.stable) json.set("stable", target.stable.number);
  if (target.is_withdrawn) json.set("withdrawn", true);
  if (target.rollout) json.set("rolling_out", target.rollout->version.number);
  return json;
}

int run_list(console::Call& call) {
  fleet::Store& store = call.store();
  Json topologies = Json::list();
  std::vector<std::vector<std::string>> rows{{"TOPOLOGY", "NEWEST", "TARGET", "STABLE", "MEMBERS"}};
  for (const auto& [name, targets] : store.all_targets()) {
    const std::vector<int64_t> versions = model::numbers_in(store, fleet::layout::versions(name));
    if (versions.empty()) continue;
    const std::string newest = std::to_string(versions.back());
    Json summaries = Json::list();
    for (const fleet::Target& target : targets.all) {
      std::string stable = target.stable ? std::to_string(target.stable.number) : "none";
      if (target.is_withdrawn) stable = "withdrawn";
      if (target.rollout) stable += fmt::format(", rolling out {}", target.rollout->version.number);
      rows.push_back({name, newest, target.name, stable, target.members.describe()});
      summaries.push(summary_of(target));
    }
    if (targets.all.empty()) rows.push_back({name, newest, "", "", ""});
    for (const std::string& problem : targets.problems) call.warn(problem);
    topologies.push(Json::object({{"topology", name}, {"newest", versions.back()}, {"targets", summaries}}));
  }
  if (!call.wants_json())
    console::print(rows.size() == 1 ? "nothing is published yet\n" : format_table(rows));
  call.answer(Json::object({{"topologies", topologies}}));
  return console::kDone;
}

Json version_history(fleet::Store& store, const std::string& name) {
  Json versions = Json::list();
  std::optional<model::Document> previous;
  for (const int64_t number : model::numbers_in(store, fleet::layout::versions(name))) {
    Json& version = versions.push(Json::object({{"version", number}}));
    try {
      version = model::about_version(number, store.read_version(name, number));
      model::Document document = model::load_version(store, name, {number, version["hash"].text()});
      if (previous)
        version.set("changes", model::summarise_difference(model::difference(*previous, document)));
      previous = std::move(document);
    } catch (const Unreachable&) {
      throw;
    } catch (const Error& error) {
      version.set("changes", error.what());
    }
  }
  return versions;
}

int run_history(console::Call& call) {
  const std::string name = model::VersionName::parse(call.operands[0]).topology;
  model::require_topology(call.store(), name);
  const Json versions = version_history(call.store(), name);
  Json events = model::target_history(call.store(), name, call.text("target"));
  model::sort_by_time(events);
  call.answer(Json::object({{"topology", name}, {"versions", versions}, {"events", events}}));
  if (call.wants_json()) return console::kDone;

  Json all = versions;
  for (const Json& event : events.items()) all.push(event);
  model::sort_by_time(all);
  std::vector<std::vector<std::string>> rows{{"TIME", "AUTHOR", "TARGET", "WHAT"}};
  for (const Json& item : all.items()) {
    std::string what = "published " + console::version_name(name, item["version"].integer());
    if (!item["message"].text().empty()) what += ": " + item["message"].text();
    if (item.has("changes")) what += " (" + item["changes"].text() + ")";
    rows.push_back({console::moment(item["time"].integer()), item["author"].text(), item["target"].text(),
                    item.has("event") ? describe_entry(name, item) : what});
  }
  console::print(format_table(rows));
  return console::kDone;
}

int run_show(console::Call& call) {
  const model::VersionName name = model::VersionName::parse(call.operands[0]);
  const fleet::VersionRef version = model::find_version(call.store(), name);
  const std::string text = call.store().text(name.topology, version);
  Json about = model::about_version(version.number, call.store().read_version(name.topology, version.number));
  about.set("topology", name.topology);
  about.set("text", text);
  call.answer(about);
  if (call.wants_json()) return console::kDone;
  if (!console::is_terminal()) {
    console::print(text);
    return console::kDone;
  }
  // A comment may hold control characters.
  for (const std::string& line : split(trim(text), '\n')) call.say(replace_all(line, "\t", "    "));
  return console::kDone;
}

int run_diff(console::Call& call) {
  const model::Document from = model::load_file_or_version(call, call.operands[0]);
  const model::Document to = model::load_file_or_version(call, call.operands[1]);
  const Json changes = model::difference(from, to);
  call.answer(Json::object({{"from", from.origin}, {"to", to.origin}, {"changes", changes}}));
  if (call.wants_json()) return console::kDone;
  for (const std::string& line : model::describe_difference(changes)) call.say(line);
  return console::kDone;
}

}  // namespace

std::string describe_entry(const std::string& topology, const Json& entry) {
  const std::string& event = entry["event"].text();
  std::string text = (event == "withdrawn" ? "withdrew" : replace_all(event, "_", " ")) + " " +
                     console::version_name(topology, entry["version"].integer());
  if (event == "rolled_out") text += " to " + console::counted(entry["nodes"].integer(), "node");
  if (event == "rolled_back" || event == "aborted") {
    text += entry.has("stable") ? ", to " + console::version_name(topology, entry["stable"].integer())
                                : ", to nothing";
  }
  return entry.has("reason") ? text + ": " + entry["reason"].text() : text;
}

std::vector<console::Command> browsing_commands() {
  return {
      {"list", "", "List the stored topologies and their targets.", {}, {"list"}, run_list},
      {"history",
       "NAME",
       "Show a topology's versions, rollouts and rollbacks: who, when and why.",
       {{"target", "T", "Leave out the other targets."}},
       {"history web"},
       run_history},
      {"show",
       "NAME[@VERSION]",
       "Print a stored version, by default the newest.",
       {},
       {"show web@3 > web.json"},
       run_show},
      {"diff",
       "A B",
       "Compare two topologies, each a file or NAME[@VERSION].",
       {},
       {"diff web@3 web@4", "diff web web.json"},
       run_diff},
  };
}

}  // namespace rollway::commands
