#pragma once

#include <string>

#include "controller/console/command.h"

namespace rollway::commands {

// Prints a rollout's progress. On a terminal the current state is one line that is redrawn;
// elsewhere it is a plain line now and then.
class Progress {
 public:
  explicit Progress(const console::Call& call);
  ~Progress() { erase(); }

  // A line that stays.
  void say(std::string_view line);
  void show(size_t passed, size_t total, const std::string& state);

 private:
  void erase() noexcept;

  const console::Call& call_;
  const bool is_live_;
  const Instant start_ = now();
  Instant last_line_ = now();
  std::string drawn_;
};

}  // namespace rollway::commands
