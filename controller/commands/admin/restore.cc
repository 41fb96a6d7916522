#include <algorithm>

#include "controller/commands/admin/export_format.h"
#include "controller/commands/commands.h"
#include "controller/console/output.h"
#include "controller/model/nodes/configs.h"
#include "controller/model/versions/version_store.h"
#include "shared/base/file.h"
#include "shared/base/hash.h"
#include "shared/base/text.h"
#include "shared/json/versioned.h"

namespace rollway::commands {
namespace {

using console::version_name;
using fleet::Store;
using fleet::Target;

constexpr size_t kMaxExportSize = kGiB;

void check_name(const std::string& name) {
  if (!is_name(name)) throw Error("{} cannot be a name", quote(name));
}

// Throws Error if any part is damaged, so that nothing is restored from it.
Export parse_export(const Json& json) {
  if (!json["topologies"].is_object()) throw Error("it is not an export of rollwayctl");
  auto backup = from_json<Export>(json);
  for (const auto& [name, topology] : backup.topologies) {
    check_name(name);
    for (const ExportedVersion& version : topology.versions) {
      if (version.version < 1) throw Error("it lacks a version's number");
      if (sha256(version.text) != version.hash)
        throw Error("the text of {} does not match its hash", version_name(name, version.version));
    }
    for (const auto& [target, record] : topology.targets) check_name(Target::from_json(target, record).name);
  }
  for (const auto& [id, pins] : backup.pins) {
    check_name(id);
    for (const auto& [name, pin] : pins) fleet::Assignment::from_json(pin);
  }
  return backup;
}

// Throws Error if restoring would overwrite what the fleet has now.
void check_conflicts(Store& store, const std::string& name, const ExportedTopology& topology, bool force) {
  for (const ExportedVersion& version : topology.versions) {
    const auto stored = store.client.read_once({fleet::layout::version(name, version.version)}).front();
    if (!stored || fleet::read_record<fleet::StoredVersion>(stored).hash == version.hash) continue;
    throw Error("the fleet has another {}, and versions never change; restore into an empty chroot",
                version_name(name, version.version));
  }
  // Not even --force replaces a record of a newer release.
  for (const auto& [target, record] : topology.targets) {
    const std::string path = fleet::layout::target(name, target);
    fleet::record_unless_damaged(store.client.read(path), store.client.absolute(path));
  }
  if (force) return;
  const fleet::Targets targets = store.targets(name);
  if (!targets.problems.empty()) throw Error("{}; give --force to replace it", targets.problems.front());
  for (const auto& [target, record] : topology.targets) {
    const Target* const stored = targets.find(target);
    const Target saved = Target::from_json(target, record);
    if (stored != nullptr &&
        (stored->stable != saved.stable || stored->members != saved.members || stored->rollout)) {
      throw Error(
          "the target {} of {} has changed since the export; give --force to put its nodes back at once",
          target, name);
    }
  }
}

void restore_versions(Store& store, const std::string& name, const ExportedTopology& topology) {
  const std::vector<int64_t> stored = model::list_versions(store, name);
  for (const auto& [number, hash, author, time, message, text] : topology.versions) {
    if (std::ranges::binary_search(stored, number)) continue;
    if (!store.client.commit({model::stage_version(store, name, number, text, {author, time, message})}))
      throw Error("{} was published meanwhile; try again", version_name(name, number));
  }
}

void restore_pins(Store& store, const std::string& id, const std::map<std::string, Json>& pins, bool force) {
  model::edit_configs(store, {id}, [&](const std::string&, fleet::Config& config) {
    for (const auto& [name, pin] : pins) {
      // If the fleet still has the topology's targets, it has its pins too, and they may be newer.
      if (force || store.targets(name).all.empty()) config[name] = fleet::Assignment::from_json(pin);
    }
  });
}

// All in one write. Otherwise a node that two targets match could briefly go to the younger.
void restore_targets(Store& store, const std::string& name, const ExportedTopology& topology, bool force) {
  store.ensure(fleet::layout::targets(name));
  model::until_committed(name, [&] {
    zookeeper::Transaction writes;
    for (const auto& [target, record] : topology.targets) {
      const std::string path = fleet::layout::target(name, target);
      const zookeeper::ZnodePtr stored = store.client.read(path);
      if (stored && !force) continue;
      writes.push_back(store.put(path, stored, dump_versioned(Target::from_json(target, record).to_json())));
    }
    return store.client.commit(std::move(writes));
  });
  for (const auto& [target, record] : topology.targets) {
    const std::string folder = fleet::layout::history(name, target);
    if (!store.client.list(folder).empty()) continue;
    store.ensure(folder);
    zookeeper::Transaction writes;
    for (const Json& entry : record["history"].items())
      writes.push_back(store.create(fmt::format("{}/{}", folder, writes.size() + 1), dump_versioned(entry)));
    store.commit_in_parts(std::move(writes));
  }
}

int run_restore(Call& call) {
  const std::string& file = call.operands[0];
  const Json json = parse_versioned(read_file(file == "-" ? "/dev/stdin" : file, kMaxExportSize), file);
  Export backup;
  try {
    backup = parse_export(json);
  } catch (const Error& error) {
    throw Error("cannot restore {}: {}", file, error.what());
  }
  Store& store = call.store();
  const bool force = call.has("force");
  for (const auto& [name, topology] : backup.topologies) check_conflicts(store, name, topology, force);
  // Nodes act on targets, so those come last.
  for (const auto& [name, topology] : backup.topologies) restore_versions(store, name, topology);
  for (const auto& [id, pins] : backup.pins) restore_pins(store, id, pins, force);
  std::vector<std::string> names;
  for (const auto& [name, topology] : backup.topologies) {
    restore_targets(store, name, topology, force);
    names.push_back(name);
  }
  call.say(names.empty() ? "the export holds no topology" : "restored " + console::some_of(names));
  call.answer(Json::object({{"restored", names}}));
  return console::kDone;
}

}  // namespace

Command restore_command() {
  return {"restore",
          "FILE",
          "Put an export back, as after ZooKeeper was wiped. Safe to repeat.",
          {{"force", "", "Replace the targets and pins that the fleet has."}},
          {"restore fleet.json"},
          run_restore};
}

}  // namespace rollway::commands
