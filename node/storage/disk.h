#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "node/runtime/node.h"
#include "shared/base/file.h"

namespace rollway::storage {

struct DiskFile {
  Fd fd;
  std::string path;
};

// Every call by which channels, dead letters and the file sink change the file system, so that a test can
// fill the disk or cut the power. Reads bypass it. Each call blocks and throws Error. Any thread may use it.
class Disk {
 public:
  virtual ~Disk() = default;

  // Opens for writing, and creates the file if it is missing.
  virtual DiskFile create(const std::string& path);
  virtual void write(const DiskFile& file, uint64_t offset, std::string_view bytes);
  virtual void truncate(const DiskFile& file, uint64_t size);
  // Makes the content durable. A new, changed or removed name is durable only once its folder is synced.
  virtual void sync(const DiskFile& file);
  virtual void sync_folder(const std::string& path);
  // Durably, with the missing parents.
  virtual void make_folders(const std::string& path, unsigned mode);
  virtual void rename(const std::string& from, const std::string& to);
  // A file or a folder. One that is missing, or a folder that is not empty, is left as it is.
  virtual void remove(const std::string& path);
};

// The Disk that a node uses.
struct NodeDisk : Resource {
  explicit NodeDisk(Node& /*node*/) {}
  std::shared_ptr<Disk> disk = std::make_shared<Disk>();
};

// The folders in `path` that a topology could have named, sorted. Other entries are skipped.
std::vector<std::string> list_named_folders(const std::string& path);
// 0 for a missing file.
uint64_t file_size(const std::string& path);

}  // namespace rollway::storage
