#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "node/storage/disk.h"
#include "shared/status/status.h"

namespace rollway::storage {

// Space in the data folder that is set aside for a clean stop on a full disk: the file `reserve`, which
// holds no data. It grows to what the topologies need, but never past half of the free space. It stays from
// one run to the next, since the disk may be full at the start.
class DiskReserve : public Resource {
 public:
  // Touches no file.
  explicit DiskReserve(Node& node);

  // The most that this topology's channels may have to write at a stop.
  void set_need(const std::string& topology, uint64_t bytes);
  // The stop has begun: the reserve grows no more, and may be spent.
  void unlock();
  // Gives up to `bytes` back to the file system. False if it is locked or used up. Any thread may call.
  bool spend(uint64_t bytes);

  void report(status::Node& status) const override;

 private:
  uint64_t target_size() const;
  void resize(bool may_shrink);

  const std::string path_;
  std::map<std::string, uint64_t> required_;
  std::string trouble_;
  std::atomic<bool> is_unlocked_ = false;
  std::mutex spending_;
  Timer timer_;
};

// A Disk that answers a lack of space by spending some of the reserve and trying again. It spends only what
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
  template <typename Action>
  auto with_space(uint64_t bytes, Action action);

  std::shared_ptr<Disk> disk_;
  DiskReserve& reserve_;
};

}  // namespace rollway::storage
