#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "shared/fleet/store.h"

namespace rollway::model {

// What the fleet's records say of one node.
struct NodeReport {
  fleet::Identity identity;
  zookeeper::ZnodePtr live;  // its profile; null if it is offline
  Json status;               // null if there is none that can be read
  int64_t status_change = 0;
  int64_t heard_at = 0;
  // Whether the status is that of the live session, and not a predecessor's.
  bool is_current = false;

  // Live, and not in a planned stop.
  bool is_serving() const { return live && !(is_current && status["stopped"].flag()); }
  const Json& topology(const std::string& name) const { return status["topologies"][name]; }
};

using Nodes = std::map<std::string, NodeReport>;

// Reads the nodes' records, and asks for fresh ones.
class NodeWatcher {
 public:
  // Up to this many nodes can all answer at once.
  static constexpr size_t kSmallFleet = 50;

  explicit NodeWatcher(fleet::Store& store);

  // It parses only what has changed. The result changes at the next call.
  const Nodes& refresh();

  // Waits a moment at most, for a change since `seen`. In a large fleet it lets changes gather.
  void wait(uint64_t seen);

  // Has these nodes, and no others, write their status often, until the command ends.
  // False if the credentials allow only reading.
  bool observe(const std::vector<std::string>& ids);
  // The same, but it leaves a wider observation as it is: every node reads each change of it.
  void observe_at_least(const std::vector<std::string>& ids);
  // From the next call that observes nodes, they also say what they do with the file at `path`, under
  // "explanations" in their status. "" asks nothing.
  void ask_about(std::string path) { explain_path_ = std::move(path); }
  // Observes the nodes, and waits until each has written anew or `limit` has passed.
  // Returns those that have not.
  std::vector<std::string> request_status(const std::vector<std::string>& ids, Millis limit);

 private:
  fleet::Store& store_;
  const std::string observer_;
  std::set<std::string> observed_;
  int64_t calls_ = 0;
  std::string explain_path_;
  Nodes nodes_;
};

// The ids of the serving nodes.
std::vector<std::string> serving(const Nodes& nodes);

// The node, or an Error that suggests one.
const NodeReport& find_node(const Nodes& nodes, const std::string& id);

}  // namespace rollway::model
