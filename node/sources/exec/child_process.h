#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "shared/base/file.h"
#include "shared/catalog/sources/exec.h"

namespace rollway::sources::exec {

// A command that runs in a process group of its own, with no input and none of the node's descriptors,
// signal settings or ROLLWAY_ variables.
//
// The group's leader is a guard: a shell that waits on a pipe from the node, and ends the whole group when
// that closes. So nothing that the command starts outlives this object, even if the node is killed.
class ChildProcess {
 public:
  using Stderr = catalog::sources::ExecOptions::Stderr;

  // Looks the program up in PATH. Throws Error if it cannot be started.
  ChildProcess(const std::vector<std::string>& arguments, Stderr standard_error);

  // Non-blocking pipes. The second is open only with Stderr::kLog.
  Fd output;
  Fd errors;

  // The caller must reap both.
  pid_t pid() const { return pid_; }
  pid_t guard() const { return guard_; }
  // Sends SIGTERM to the group, and SIGKILL a second later. Does not wait. Destruction does the same.
  void end() { guard_pipe_ = Fd(); }

 private:
  Fd guard_pipe_;
  pid_t guard_ = 0;
  pid_t pid_ = 0;
};

}  // namespace rollway::sources::exec
