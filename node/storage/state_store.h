#pragma once

#include <map>
#include <string>
#include <vector>

#include "node/runtime/node.h"

namespace rollway::storage {

// What the node keeps of its fleet in the data folder, so that it can start without ZooKeeper:
// small records, replaced whole and durably, off the loop.
class StateStore {
 public:
  // `on_saved` is called whenever nothing is left to save.
  StateStore(Node& node, Callback on_saved);

  // Null if it is missing, or damaged, which is logged. Throws NewerFormat.
  Json load(const std::string& name) const;
  // The names of the records that start with `prefix`, without it.
  std::vector<std::string> list(const std::string& prefix) const;

  // Null removes the record. Only the latest of a burst is written.
  void save(const std::string& name, const Json& record);
  bool is_saving() const { return is_saving_; }

 private:
  std::string path_of(const std::string& name) const;
  void save_next();

  Node& node_;
  const std::string folder_;
  Callback on_saved_;
  std::map<std::string, std::string> unsaved_;  // by path; "" removes
  bool is_saving_ = false;
  Timer retry_;
  Lifetime lifetime_;
};

}  // namespace rollway::storage
