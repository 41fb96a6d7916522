#pragma once

#include <string>
#include <vector>

namespace rollway::commands {

// Shows one set of lines after another. On a terminal each replaces the last, and the last stays when the
// command ends; elsewhere they follow each other.
class Screen {
 public:
  Screen();

  // How many lines fit.
  size_t height() const;
  void show(const std::vector<std::string>& lines);

 private:
  const bool is_terminal_;
  bool is_first_ = true;
};

}  // namespace rollway::commands
