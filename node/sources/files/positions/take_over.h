#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "node/runtime/permissions.h"
#include "node/sources/files/reading/open_file.h"

namespace rollway::sources::files {

// How far Flume's taildir source or Filebeat had read. Their files are only read, never changed.
class TakeOver {
 public:
  struct Entry {
    std::string path;
    uint64_t inode = 0;   // 0 if the tool identified files otherwise
    uint64_t device = 0;  // likewise
    std::string sha256;   // of the first 1,024 bytes, if the tool used fingerprints
    uint64_t offset = 0;
  };

  // `path` is Flume's position file; or Filebeat's registry of any release from 6 on, as a file, a folder,
  // or the data folder that holds it. If nothing is there, nothing is known. Throws Error.
  TakeOver(const std::string& path, const Permissions& permissions);

  // `glob_path` is empty for a rotation that matches no glob. Returns 0 for a file that has replaced one that
  // the tool knew, and nullopt for one that is new to it.
  std::optional<uint64_t> offset_of(const std::string& glob_path, const std::string& path,
                                    OpenFile& handle) const;

  size_t size() const { return entries_.size(); }

 private:
  std::map<std::string, Entry> entries_;  // by Filebeat's key
};

}  // namespace rollway::sources::files
