#include "node/runtime/output_files.h"

#include <algorithm>

#include "shared/base/path.h"

namespace rollway {
namespace {

// Evicting an entry is harmless: the next write records it again, and a source looks soon after each write.
constexpr size_t kMaxFiles = 1024;
constexpr size_t kMaxOrigins = 16;

}  // namespace

void OutputFiles::record(const FileStat& file, std::string_view path, std::span<const uint64_t> origins) {
  const std::lock_guard lock(mutex_);
  if (by_inode_.size() >= kMaxFiles && !by_inode_.contains(file.inode))
    std::erase_if(by_inode_, [&](const auto& entry) {
      return entry.second.writes.version + kMaxFiles / 2 <= last_version_;
    });
  for (const uint64_t origin : origins) {
    if (origin == 0) continue;
    Entry& entry = by_inode_[file.inode];
    if (!entry.stat.is_same_inode(file)) entry = {file, std::string(name_in(path))};
    std::vector<uint64_t>& known = entry.writes.origins;
    if (std::ranges::find(known, origin) != known.end()) continue;
    if (known.size() == kMaxOrigins) known.erase(known.begin());
    known.push_back(origin);
    entry.writes.version = ++last_version_;
  }
}

OutputFiles::Writes OutputFiles::writes_to(const FileStat& file, std::string_view path) const {
  if (last_version_ == 0) return {};
  const std::lock_guard lock(mutex_);
  const auto found = by_inode_.find(file.inode);
  if (found == by_inode_.end() || !found->second.stat.is_same_inode(file)) return {};
  // Without a creation time, only the name can show that the inode was not reused for another file.
  return file.created != 0 || name_in(path).starts_with(found->second.name) ? found->second.writes : Writes{};
}

}  // namespace rollway
