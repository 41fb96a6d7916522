#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared/fleet/store.h"

// The stored versions of topologies.
namespace rollway::fleet {

// "web" or "web@4".
struct VersionName {
  std::string topology;
  int64_t version = 0;  // 0 is the newest

  // Throws UsageError.
  static VersionName parse(const std::string& text);
};

// The numbers of a folder's children, ascending.
std::vector<int64_t> numbers_in(Store& store, const std::string& folder);

// A target's history entries, oldest first.
Json read_history(Store& store, const std::string& topology, const std::string& target);

// Throws Error, with a suggestion, unless the topology has been published.
void require_topology(Store& store, const std::string& topology);
Edition find_edition(Store& store, const VersionName& name);

struct Publication {
  Edition edition;
  bool is_new = false;
};

// Stores `text` as the next version, unless the newest has it already. With `expected`, throws Error
// unless that is the number of the newest version, 0 for none.
Publication publish(Store& store, const std::string& topology, const std::string& text,
                    const std::string& message, std::optional<int64_t> expected = std::nullopt);

// The step that creates a version from its author, time and message. A large text is uploaded first, in
// parts that nothing refers to until the step is committed.
zk::Operation stage_version(Store& store, const std::string& topology, int64_t version,
                            const std::string& text, Json record);

}  // namespace rollway::fleet
