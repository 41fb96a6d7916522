#include "node/main/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "shared/base/error.h"

namespace rollway {
namespace {

Fd open_signal_fd() {
  // When these are ignored, the write fails with an error, which its caller handles.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Fd fd(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!fd) throw system_error("cannot watch", "signals");
  return fd;
}

}  // namespace

Signals::Signals(Loop& loop, std::function<void(int number)> handler)
    : handler_(std::move(handler)), fd_(open_signal_fd()), watch_(loop, fd_.get()) {
  wait();
}

void Signals::wait() {
  watch_.when_readable([this] {
    signalfd_siginfo signal{};
    while (read(fd_.get(), &signal, sizeof signal) > 0) handler_(static_cast<int>(signal.ssi_signo));
    wait();
  });
}

}  // namespace rollway
