#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "shared/base/error.h"

namespace rollway::importers {

// What an import has to say about one line.
struct Finding {
  // An error is something that was not carried over. A note is something that needed no carrying.
  bool is_error = true;
  std::string file;
  uint32_t line = 0;
  std::string message;

  // "flume.conf:4: error: a1.sinks.k1.type: ..."
  std::string describe() const;
};

// Collects findings about one file. Copies add to the same collection.
class Report {
 public:
  explicit Report(std::string file);

  // Adds to the same collection, about a file that this one names.
  Report about(std::string file) const;
  const std::string& file() const { return file_; }

  void error(uint32_t line, std::string message) const;
  void note(uint32_t line, std::string message) const;

  // By line within each file, without repeats.
  std::vector<Finding> findings() const;
  bool has_errors() const;

 private:
  std::string file_;
  std::shared_ptr<std::vector<Finding>> findings_;
};

// An Error that knows which line is at fault.
class LineError : public Error {
 public:
  LineError(uint32_t line, const std::string& message) : Error(message), line(line) {}

  uint32_t line;
};

}  // namespace rollway::importers
