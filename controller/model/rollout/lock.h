#pragma once

#include <string>

#include "shared/fleet/store.h"

namespace rollway::model {

// The ephemeral znode that lets one command at a time roll a topology out. Rollbacks do not take it: a
// rollout's writes are conditional on the target's record, so they cannot undo a rollback.
class TopologyLock {
 public:
  // Waits up to `limit` for another command to release it, and then throws Error, naming it.
  TopologyLock(fleet::Store& store, std::string topology, const std::string& target, Millis limit);

  // Takes it again if the session has been replaced. Throws Error if another has taken it.
  void keep();
  // Without this call, the lock is released when the session ends.
  void release();

  const std::string& token() const { return token_; }

 private:
  bool try_take();
  Error held_error();

  fleet::Store& store_;
  const std::string topology_;
  const std::string token_;
  const std::string record_;
};

// Removes the lock if it is held for a rollout that is over, whose command may have been killed.
void break_lock(fleet::Store& store, const std::string& topology, const fleet::Rollout& ended);

// Whether a command is driving the rollout.
bool is_driven(fleet::Store& store, const std::string& topology, const fleet::Rollout& rollout);

}  // namespace rollway::model
