#include "node/sources/exec/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <memory>

#include "shared/base/text.h"

namespace rollway::sources::exec {
namespace {

// The guard ignores the SIGTERM that it sends to its own group, and dies of the SIGKILL with the rest.
constexpr const char* kGuard = "trap '' TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0";

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("cannot make", "a pipe");
    from = Fd(ends[0]);
    to = Fd(ends[1]);
  }

  Fd from;
  Fd to;
};

// `streams` become its descriptors 0 to 2; -1 is /dev/null. Group 0 is a new one.
pid_t spawn(const std::vector<std::string>& arguments, std::array<int, 3> streams, pid_t group) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, ::posix_spawn_file_actions_destroy);
  for (int fd = 0; fd < std::ssize(streams); ++fd) {
    streams[fd] < 0 ? ::posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0)
                    : ::posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
  }
  // Some libraries open descriptors without close-on-exec.
  ::posix_spawn_file_actions_addclosefrom_np(&actions, streams.size());

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setpgroup(&attributes, group);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) words.push_back(const_cast<char*>(argument.c_str()));
  words.push_back(nullptr);
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("ROLLWAY_")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);

  pid_t pid = 0;
  const int failure = ::posix_spawnp(&pid, words[0], &actions, &attributes, words.data(), variables.data());
  ::posix_spawnattr_destroy(&attributes);
  if (failure != 0) throw system_error("cannot run", quote(arguments[0]), failure);
  return pid;
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& arguments, Stderr standard_error) {
  Pipe guard_pipe;
  Pipe out;
  Pipe err;
  guard_ = spawn({"/bin/sh", "-c", kGuard, "rollway-guard"}, {guard_pipe.from.get(), -1, -1}, 0);
  const int error_fd = standard_error == Stderr::kLog    ? err.to.get()
                       : standard_error == Stderr::kRead ? out.to.get()
                                                         : -1;
  try {
    pid_ = spawn(arguments, {-1, out.to.get(), error_fd}, guard_);
  } catch (const Error&) {
    ::kill(guard_, SIGKILL);
    ::waitpid(guard_, nullptr, 0);
    throw;
  }
  guard_pipe_ = std::move(guard_pipe.to);
  for (const Pipe* pipe : {&out, &err}) ::fcntl(pipe->from.get(), F_SETFL, O_NONBLOCK);
  output = std::move(out.from);
  if (standard_error == Stderr::kLog) errors = std::move(err.from);
}

}  // namespace rollway::sources::exec
