#include <algorithm>

#include "controller/commands/admin/commands.h"
#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/versions/version_store.h"
#include "shared/base/file.h"
#include "shared/base/hash.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/json/versioned.h"

namespace rollway::commands {
namespace {

constexpr size_t kMaxExportSize = kGiB;

Json export_topology(fleet::Store& store, const std::string& name, fleet::Targets targets) {
  if (!targets.problems.empty()) throw Error("cannot export: {}", targets.problems.front());
  Json json = Json::object({{"versions", Json::list()}, {"targets", Json::object()}});
  for (const int64_t number : model::numbers_in(store, fleet::layout::versions(name))) {
    const Json record = store.read_version(name, number);
    Json& version = json.at("versions").push(Json::object({{"version", number}}));
    for (const char* key : {"hash", "author", "time", "message"}) version.set(key, record[key]);
    version.set("text", store.text(name, {number, record["hash"].text()}));
  }
  for (fleet::Target& target : targets.all) {
    // Its nodes' entries are not exported, so a rollout under way is as if aborted.
    target.rollout.reset();
    json.at("targets")
        .set(target.name, target.to_json())
        .set("history", model::read_history(store, name, target.name));
  }
  return json;
}

int run_export(console::Call& call) {
  fleet::Store& store = call.store();
  Json backup =
      Json::object({{"time", epoch_millis()}, {"topologies", Json::object()}, {"pins", Json::object()}});
  for (const auto& [name, targets] : store.all_targets())
    backup.at("topologies").set(name, export_topology(store, name, targets));
  for (const auto& [id, config] : model::read_configs(store)) {
    for (const auto& [name, entry] : config) {
      if (entry.is_pinned) backup.at("pins").at(id).set(name, entry.to_json());
    }
  }
  const std::string text = dump_versioned(backup) + "\n";
  if (call.operands.empty() || call.operands[0] == "-") {
    console::print(text);
    return console::kDone;
  }
  const size_t topologies = backup["topologies"].members().size();
  // A nightly job that runs after ZooKeeper was wiped must not destroy the only copy.
  if (topologies == 0 && file_exists(call.operands[0])) {
    throw Error("the fleet has no topologies, so {} is left as it is", call.operands[0]);
  }
  replace_file(call.operands[0], text);
  call.say(fmt::format("exported {} {} to {}", topologies, topologies == 1 ? "topology" : "topologies",
                       call.operands[0]));
  call.answer(Json::object({{"file", call.operands[0]}, {"topologies", topologies}}));
  return console::kDone;
}

void check_name(const std::string& name) {
  if (!is_name(name)) throw Error("{} cannot be a name", quote(name));
}

// Throws Error unless the export is whole.
void check_export(const Json& backup) {
  if (!backup["topologies"].is_object()) throw Error("it is not an export of rollwayctl");
  for (const auto& [name, topology, location] : backup["topologies"].members()) {
    check_name(name);
    for (const Json& version : topology["versions"].items()) {
      const fleet::VersionRef ref = fleet::VersionRef::from_json(version);
      if (sha256(version["text"].text()) == ref.hash) continue;
      throw Error("the text of {} does not match its hash", console::version_name(name, ref.number));
    }
    for (const JsonMember& target : topology["targets"].members())
      check_name(fleet::Target::from_json(target.key, target.value).name);
  }
  for (const JsonMember& node : backup["pins"].members()) {
    check_name(node.key);
    for (const JsonMember& pin : node.value.members()) fleet::Assignment::from_json(pin.value);
  }
}

// Throws Error if restoring would overwrite what the fleet has now.
void check_conflicts(fleet::Store& store, const std::string& name, const Json& topology,
                     bool replaces_targets) {
  for (const Json& version : topology["versions"].items()) {
    const zookeeper::ZnodePtr stored =
        store.client.read_once({fleet::layout::version(name, version["version"].integer())}).front();
    if (!stored || fleet::readable_record(stored)["hash"] == version["hash"]) continue;
    throw Error("the fleet has another {}, and versions never change; restore into an empty chroot",
                console::version_name(name, version["version"].integer()));
  }
  for (const JsonMember& member : topology["targets"].members()) {
    const std::string path = fleet::layout::target(name, member.key);
    fleet::record_unless_damaged(store.client.read(path), store.client.absolute(path));
  }
  if (replaces_targets) return;
  const fleet::Targets targets = store.targets(name);
  if (!targets.problems.empty()) throw Error("{}; give --force to replace it", targets.problems.front());
  for (const JsonMember& member : topology["targets"].members()) {
    const fleet::Target* const stored = targets.find(member.key);
    const fleet::Target saved = fleet::Target::from_json(member.key, member.value);
    if (stored == nullptr ||
        (stored->stable == saved.stable && stored->members == saved.members && !stored->rollout))
      continue;
    throw Error(
        "the target {} of {} has changed since the export; give --force to put its nodes back at once",
        member.key, name);
  }
}

void restore_versions(fleet::Store& store, const std::string& name, const Json& versions) {
  const std::vector<int64_t> stored = model::numbers_in(store, fleet::layout::versions(name));
  for (const Json& version : versions.items()) {
    const int64_t number = version["version"].integer();
    if (std::binary_search(stored.begin(), stored.end(), number)) continue;
    const Json about = Json::object(
        {{"author", version["author"]}, {"time", version["time"]}, {"message", version["message"]}});
    if (store.client.commit({model::stage_version(store, name, number, version["text"].text(), about)}))
      continue;
    throw Error("{} was published meanwhile; try again", console::version_name(name, number));
  }
}

// All in one write, or a node that two of them match could go to the younger for a moment.
void restore_targets(fleet::Store& store, const std::string& name, const Json& targets, bool replaces) {
  store.ensure(fleet::layout::targets(name));
  model::until_committed(name, [&] {
    zookeeper::Transaction writes;
    for (const JsonMember& target : targets.members()) {
      const std::string path = fleet::layout::target(name, target.key);
      const zookeeper::ZnodePtr stored = store.client.read(path);
      if (stored && !replaces) continue;
      writes.push_back(store.put(
          path, stored, dump_versioned(fleet::Target::from_json(target.key, target.value).to_json())));
    }
    return writes.empty() || store.client.commit(std::move(writes));
  });
  for (const JsonMember& target : targets.members()) {
    const std::string folder = fleet::layout::history(name, target.key);
    if (!store.client.list(folder).empty()) continue;
    store.ensure(folder);
    zookeeper::Transaction writes;
    for (const Json& entry : target.value["history"].items()) {
      writes.push_back(store.create(fmt::format("{}/{}", folder, writes.size() + 1), dump_versioned(entry)));
    }
    for (zookeeper::Transaction& portion : fleet::split_transaction(std::move(writes)))
      store.client.commit(std::move(portion));
  }
}

int run_restore(console::Call& call) {
  const std::string& file = call.operands[0];
  const Json backup = parse_versioned(read_file(file == "-" ? "/dev/stdin" : file, kMaxExportSize), file);
  try {
    check_export(backup);
  } catch (const Error& error) {
    throw Error("cannot restore {}: {}", file, error.what());
  }
  fleet::Store& store = call.store();
  const std::vector<JsonMember>& topologies = backup["topologies"].members();
  for (const JsonMember& topology : topologies)
    check_conflicts(store, topology.key, topology.value, call.has("force"));
  // Nodes act on targets, so those come last.
  for (const JsonMember& topology : topologies)
    restore_versions(store, topology.key, topology.value["versions"]);
  for (const JsonMember& node : backup["pins"].members()) {
    model::edit_configs(store, {node.key}, [&](const std::string&, fleet::Config& config) {
      for (const JsonMember& pin : node.value.members()) {
        // A topology that has targets has its pins too, as they were last set.
        if (call.has("force") || store.targets(pin.key).all.empty())
          config[pin.key] = fleet::Assignment::from_json(pin.value);
      }
    });
  }
  std::vector<std::string> names;
  for (const JsonMember& topology : topologies) {
    restore_targets(store, topology.key, topology.value["targets"], call.has("force"));
    names.push_back(topology.key);
  }
  call.say(names.empty() ? "the export holds no topology" : "restored " + console::some_of(names));
  call.answer(Json::object({{"restored", names}}));
  return console::kDone;
}

}  // namespace

std::vector<console::Command> backup_commands() {
  return {
      {"export",
       "[FILE]",
       "Back up all versions, targets, histories and pins.",
       {},
       {"export fleet.json"},
       run_export},
      {"restore",
       "FILE",
       "Put an export back, as after ZooKeeper was wiped. Safe to repeat.",
       {{"force", "", "Replace the targets and pins that the fleet has."}},
       {"restore fleet.json"},
       run_restore},
  };
}

}  // namespace rollway::commands
