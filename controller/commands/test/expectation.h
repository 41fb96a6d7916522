#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shared/json/json.h"

namespace rollway::commands {

// The lines of an --expect file, compared in order with the results. The order of keys and of channels
// does not matter, and the string "<any>" stands for any value.
class Expectation {
 public:
  // Throws Error.
  explicit Expectation(std::string path);

  void compare(std::string_view result);
  // Reports the expected lines that have no result. Returns whether everything was as expected.
  bool finish();

 private:
  struct Line {
    size_t number;
    std::string text;
    Json json;
  };

  void report(const std::string& place, const std::string& detail);

  std::string path_;
  std::vector<Line> lines_;
  size_t next_ = 0;
  size_t differences_ = 0;
};

}  // namespace rollway::commands
