#include "controller/model/rollout/transitions.h"

#include <algorithm>

#include "controller/console/command.h"
#include "controller/model/versions/version_store.h"
#include "shared/json/versioned.h"

namespace rollway::model {
namespace {

// Every node reads a target's record, so it stays small.
constexpr size_t kMaxRemembered = 20;
constexpr size_t kMaxReason = 2000;

template <typename T>
void remember(std::vector<T>& list, const T& item) {
  std::erase(list, item);
  list.push_back(item);
  if (list.size() > kMaxRemembered) list.erase(list.begin());
}

Json entry_for(const std::string& event, const fleet::VersionRef& version, const fleet::VersionRef& stable,
               const std::string& reason) {
  Json entry = Json::object({{"event", event}, {"version", version.number}});
  if (stable) entry.set("stable", stable.number);
  if (!reason.empty()) entry.set("reason", reason.substr(0, kMaxReason));
  return entry;
}

}  // namespace

Json complete(fleet::Target& target, size_t nodes) {
  const fleet::Rollout rollout = *std::exchange(target.rollout, std::nullopt);
  if (target.stable) remember(target.earlier, target.stable);
  std::erase(target.earlier, rollout.version);
  std::erase(target.rolled_back, rollout.version.hash);
  target.stable = rollout.version;
  target.members = rollout.members;
  target.is_withdrawn = false;
  Json entry = entry_for("rolled_out", rollout.version, target.stable, "");
  entry.set("nodes", nodes);
  return entry;
}

Json cancel(fleet::Target& target, const std::string& event, const std::string& reason) {
  const fleet::VersionRef version = std::exchange(target.rollout, std::nullopt)->version;
  if (event == "rolled_back" && version.hash != target.stable.hash)
    remember(target.rolled_back, version.hash);
  return entry_for(event, version, target.stable, reason);
}

Json halt(fleet::Target& target, const std::string& reason) {
  target.rollout->halted = reason.substr(0, kMaxReason);
  return entry_for("halted", target.rollout->version, target.stable, reason);
}

std::vector<fleet::VersionRef> rollback_candidates(const fleet::Target& target,
                                                   const std::vector<int64_t>& stored) {
  std::vector<fleet::VersionRef> ways = target.earlier;
  std::erase_if(ways, [&](const fleet::VersionRef& version) {
    return version.hash == target.stable.hash ||
           std::find(stored.begin(), stored.end(), version.number) == stored.end();
  });
  return ways;
}

Json step_back(fleet::Target& target, const std::vector<int64_t>& stored, const std::string& reason) {
  target.earlier = rollback_candidates(target, stored);
  if (target.earlier.empty()) {
    throw Error(
        "no earlier version has run well on the target {}; to stop the topology, use rollwayctl withdraw",
        target.name);
  }
  const fleet::VersionRef left = std::exchange(target.stable, target.earlier.back());
  target.earlier.pop_back();
  target.is_withdrawn = false;
  if (!left) return entry_for("reinstated", target.stable, target.stable, reason);
  remember(target.rolled_back, left.hash);
  return entry_for("rolled_back", left, target.stable, reason);
}

Json withdraw(fleet::Target& target, const std::string& reason) {
  const fleet::VersionRef left = target.stable ? target.stable : target.rollout->version;
  if (target.stable) remember(target.earlier, target.stable);
  target.stable = {};
  target.rollout.reset();
  target.is_withdrawn = true;
  return entry_for("withdrawn", left, {}, reason);
}

Json refusal(const fleet::VersionRef& version, const std::string& reason) {
  return entry_for("refused", version, {}, reason);
}

bool save_target(fleet::Store& store, const std::string& topology, fleet::Target& target, Json entry,
                 zookeeper::Transaction guards) {
  const std::string path = fleet::layout::target(topology, target.name);
  const std::string history = fleet::layout::history(topology, target.name);
  fleet::Target saved = target;
  zookeeper::Transaction entries;
  if (!target.revision || !store.client.read(history)) entries.push_back(store.create(history, ""));
  if (!entry.is_null()) {
    const std::vector<int64_t> numbers = numbers_in(store, history);
    entry.set("author", console::author());
    entry.set("time", epoch_millis());
    saved.last = entry;
    entries.push_back(store.create(fmt::format("{}/{}", history, numbers.empty() ? 1 : numbers.back() + 1),
                                   dump_versioned(entry)));
  }
  const std::string data = dump_versioned(saved.to_json());
  store.ensure(fleet::layout::targets(topology));
  zookeeper::Transaction steps = std::move(guards);
  steps.push_back(target.revision
                      ? zookeeper::Operation{zookeeper::Operation::Kind::kSet, path, *target.revision, data}
                      : store.create(path, data));
  steps.insert(steps.end(), entries.begin(), entries.end());
  if (!store.client.commit(std::move(steps))) return false;
  saved.revision = target.revision ? *target.revision + 1 : 0;
  target = std::move(saved);
  return true;
}

}  // namespace rollway::model
