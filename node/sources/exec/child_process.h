#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "shared/base/file.h"

namespace rollway::sources::exec {

// A command that runs in a process group of its own, with no input and none of the node's descriptors,
// signal settings or ROLLWAY_ variables.
//
// The group's first member is a shell that waits on a pipe from the node, and ends the whole group when
// that closes. So nothing that the command starts outlives this object, even if the node is killed.
class ChildProcess {
 public:
  enum class Errors : uint8_t { kApart, kWithOutput, kNowhere };

  // Looks the program up in PATH. Throws Error if it cannot be started.
  ChildProcess(const std::vector<std::string>& arguments, Errors errors_go);
  // Sends SIGTERM to the group, and SIGKILL a second later. Does not wait.
  ~ChildProcess() = default;

  // Neither blocks. The second is null unless errors are kept apart.
  Fd output;
  Fd errors;

  // The caller must in the end wait for both.
  pid_t pid() const { return pid_; }
  pid_t guard() const { return guard_; }
  // Ends what is left of the group, as destruction does.
  void end() { lifeline_ = Fd(); }

 private:
  Fd lifeline_;
  pid_t guard_ = 0;
  pid_t pid_ = 0;
};

}  // namespace rollway::sources::exec
