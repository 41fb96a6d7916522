#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shared/base/error.h"
#include "shared/fleet/members.h"
#include "shared/json/json.h"

// The records that say what each node should run. Every from_json() throws Error for a damaged record.
namespace rollway::fleet {

// A stored version of a topology. The hash decides: numbers start again if ZooKeeper is wiped.
struct VersionRef {
  int64_t number = 0;
  std::string hash;

  static VersionRef from_json(const Json& json);
  Json to_json() const;
  explicit operator bool() const { return number > 0; }
  bool operator==(const VersionRef&) const = default;
};

// How fast a rollout goes, and how it judges.
struct RolloutPolicy {
  bool all_at_once = false;
  int64_t canaries = 1;
  int64_t batch = 0;  // 0 lets the waves grow
  bool batch_is_percent = false;
  Millis bake = 10s;
  Millis stall_limit = 10s;
  Millis timeout = 60s;  // for each wave, beyond its bake
  bool auto_rollback = true;
};

// A rollout that has begun and not ended.
struct Rollout {
  std::string id;
  VersionRef version;
  Members members;  // they become the target's when it succeeds
  RolloutPolicy policy;
  std::string author;
  int64_t started = 0;
  std::string driver;  // a token of the command that drives it; resuming replaces it
  std::string halted;  // why it stopped without rolling back, or ""
};

struct Target {
  std::string name;
  int64_t rank = 0;  // of two targets that match a node, the lower rank keeps it
  Members members;
  VersionRef stable;  // none before the first rollout succeeds, and after a withdrawal
  bool is_withdrawn = false;
  std::vector<VersionRef> earlier;       // what was stable before, oldest first
  std::vector<std::string> rolled_back;  // hashes
  std::optional<Rollout> rollout;
  Json last;  // its newest history entry

  // The znode's version when it was read; none if it is not stored yet.
  std::optional<int32_t> revision;

  static Target from_json(std::string name, const Json& json);
  Json to_json() const;
};

// One topology's targets.
struct Targets {
  std::vector<Target> all;            // by rank
  std::vector<std::string> problems;  // one for each record that cannot be read

  const Target* find(const std::string& name) const;
  // The oldest target that has a stable version for the node.
  const Target* owner(const Identity& node) const;
  // Whether the node is one of `members`, and no target older than `target` keeps it.
  bool admits(const Target& target, const Members& members, const Identity& node) const;
};

// What one node runs of one topology, and why. With a rollout or a pin, it is an entry of its config.
struct Assignment {
  VersionRef version;
  std::string target;
  std::string rollout;  // it lapses when this rollout ends
  bool is_pinned = false;
  Json before;  // the node's health before the rollout touched it

  static Assignment from_json(const Json& json);
  Json to_json() const;
  bool operator==(const Assignment&) const = default;
};

// A node's config record: its entries, by topology.
using Config = std::map<std::string, Assignment>;
Config parse_config(std::string_view data, std::string_view subject);
std::string dump_config(const Config& config);

// "0x100002a", as ZooKeeper's own tools write it.
std::string session_text(int64_t session);

}  // namespace rollway::fleet
