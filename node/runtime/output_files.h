#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "node/runtime/node.h"
#include "shared/base/file_stat.h"

namespace rollway {

// The files that the node's sinks have recently written to, and the origins of the batches that they wrote.
// A file source checks it, so as not to read its own events back. Any thread may call it.
class OutputFiles : public Resource {
 public:
  explicit OutputFiles(Node& /*node*/) {}

  // Call it before the batches are written.
  void record(const FileStat& file, std::string_view path, std::span<const uint64_t> origins);

  struct Writes {
    std::vector<uint64_t> origins;  // the latest few
    uint64_t version = 0;           // changes when they do; 0 if no sink has written to the file
  };
  Writes writes_to(const FileStat& file, std::string_view path) const;

 private:
  struct Entry {
    FileStat stat;
    std::string name;
    Writes writes;
  };

  mutable std::mutex mutex_;
  std::unordered_map<uint64_t, Entry> by_inode_;
  std::atomic<uint64_t> last_version_ = 0;
};

}  // namespace rollway
