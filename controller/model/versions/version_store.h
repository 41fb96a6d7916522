#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared/fleet/store.h"

// The stored versions of topologies.
namespace rollway::model {

// "web" or "web@4".
struct VersionName {
  std::string topology;
  int64_t version = 0;  // 0 is the newest

  // Throws UsageError.
  static VersionName parse(const std::string& text);
};

// The numbers of a folder's children, ascending.
std::vector<int64_t> numbers_in(fleet::Store& store, const std::string& folder);

// A target's history entries, oldest first.
Json read_history(fleet::Store& store, const std::string& topology, const std::string& target);

// Throws Error, with a suggestion, unless the topology has been published.
void require_topology(fleet::Store& store, const std::string& topology);
fleet::VersionRef find_version(fleet::Store& store, const VersionName& name);

struct Publication {
  fleet::VersionRef version;
  bool is_new = false;
};

// Stores `text` as the next version, unless the newest has it already. With `expected`, throws Error
// unless that is the number of the newest version, 0 for none.
Publication publish(fleet::Store& store, const std::string& topology, const std::string& text,
                    const std::string& message, std::optional<int64_t> expected = std::nullopt);

// The step that creates a version from its author, time and message. A large text is uploaded first, in
// parts that nothing refers to until the step is committed.
zookeeper::Operation stage_version(fleet::Store& store, const std::string& topology, int64_t version,
                                   const std::string& text, Json record);

}  // namespace rollway::model
