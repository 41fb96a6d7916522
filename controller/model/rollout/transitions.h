#pragma once

#include <string>
#include <vector>

#include "shared/fleet/store.h"

// How a target's record changes. Each change returns the entry for its history.
namespace rollway::model {

// The rollout's version and members become the target's.
Json complete(fleet::Target& target, size_t nodes);
// The rollout ends, and its nodes return to the stable version. The event is "rolled_back", which marks
// the content as bad, "aborted" or "superseded".
Json cancel(fleet::Target& target, const std::string& event, const std::string& reason);
// The rollout stays as it is, for an operator to look at.
Json halt(fleet::Target& target, const std::string& reason);
// The earlier versions that are among `stored` and differ from the stable one. A rollback takes the last.
std::vector<fleet::VersionRef> rollback_candidates(const fleet::Target& target,
                                                   const std::vector<int64_t>& stored);
// Throws Error if there is no way back.
Json step_back(fleet::Target& target, const std::vector<int64_t>& stored, const std::string& reason);
Json withdraw(fleet::Target& target, const std::string& reason);
// A version that never reached a node.
Json refusal(const fleet::VersionRef& version, const std::string& reason);

// Writes the target, with the entry unless that is null, if nobody has since it was read and if `guards`
// hold. The target is then as stored.
bool save_target(fleet::Store& store, const std::string& topology, fleet::Target& target, Json entry,
                 zookeeper::Transaction guards = {});

}  // namespace rollway::model
