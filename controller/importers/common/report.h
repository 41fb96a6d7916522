#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "shared/base/error.h"

namespace rollway::importers {

// What an import reports about one line.
struct Finding {
  // An error is something that was not imported. A note is something that needs no equivalent.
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
  explicit Report(std::string file) : file_(std::move(file)) {}

  // A report that adds to the same collection, for a file that this one refers to.
  Report about(std::string file) const;
  const std::string& file() const { return file_; }

  void add(bool is_error, uint32_t line, const std::string& message) const;
  void error(uint32_t line, const std::string& message) const { add(true, line, message); }
  void note(uint32_t line, const std::string& message) const { add(false, line, message); }

  // By line within each file, without repeats.
  std::vector<Finding> findings() const;
  bool has_errors() const;

 private:
  std::string file_;
  std::shared_ptr<std::vector<Finding>> findings_ = std::make_shared<std::vector<Finding>>();
};

// An Error that knows which line is at fault.
class LineError : public Error {
 public:
  LineError(uint32_t line, const std::string& message) : Error(message), line(line) {}

  uint32_t line;
};

}  // namespace rollway::importers
