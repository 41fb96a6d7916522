#pragma once

#include <functional>

#include "node/runtime/loop.h"
#include "shared/base/file.h"

namespace rollway {

// Delivers SIGTERM, SIGINT and SIGHUP on the loop. Make it before any thread: threads inherit its mask.
class Signals {
 public:
  Signals(Loop& loop, std::function<void(int number)> handler);

 private:
  void wait();

  std::function<void(int number)> handler_;
  Fd fd_;
  Watch watch_;
};

}  // namespace rollway
