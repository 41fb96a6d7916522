#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "node/storage/disk.h"

namespace rollway::storage {

// Space in the data folder that is reserved for a clean stop on a full disk: the file `reserve`, which
// holds no data. It grows to what the topologies need, but never past half of the free space. It stays from
// one run to the next, since the disk may be full at the start.
class DiskReserve : public Resource {
 public:
  // Touches no file.
  explicit DiskReserve(Node& node) : path_(node.settings.data_dir + "/reserve"), timer_(node.loop) {}

  // The most that this topology's channels may have to write at a stop.
  void set_required_size(const std::string& topology, uint64_t bytes);
  // The stop has begun: the reserve grows no more, and may be spent.
  void unlock();
  // Gives up to `bytes` back to the file system. False if it is locked or used up. Any thread may call.
  bool spend(uint64_t bytes);

  void report(status::Node& status) const override { status.reserve.trouble = trouble_; }

 private:
  uint64_t required_size() const;
  void resize(bool may_shrink);

  const std::string path_;
  std::map<std::string, uint64_t> required_;  // by topology
  std::optional<std::string> trouble_;
  std::atomic<bool> is_unlocked_ = false;
  std::mutex spending_;
  Timer timer_;
};

// A Disk that spends some of the reserve and retries when it runs out of space. It spends only what
// each write needs, so that other programs have little chance to take the space first.
class ReserveDisk : public Disk {
 public:
  ReserveDisk(std::shared_ptr<Disk> disk, DiskReserve& reserve) : disk_(std::move(disk)), reserve_(reserve) {}

  DiskFile create(const std::string& path) override;
  void write(const DiskFile& file, uint64_t offset, std::string_view bytes) override;
  void make_folders(const std::string& path, unsigned mode) override;
  void truncate(const DiskFile& file, uint64_t size) override { disk_->truncate(file, size); }
  void sync(const DiskFile& file) override { disk_->sync(file); }
  void sync_folder(const std::string& path) override { disk_->sync_folder(path); }
  void rename(const std::string& from, const std::string& to) override { disk_->rename(from, to); }
  void remove(const std::string& path) override { disk_->remove(path); }

  std::atomic<bool> may_spend = true;

 private:
  // Runs `action`, and for as long as it finds the disk full, frees `bytes` of the reserve and runs it again.
  template <typename Action>
  auto with_space(uint64_t bytes, Action action);

  std::shared_ptr<Disk> disk_;
  DiskReserve& reserve_;
};

}  // namespace rollway::storage
