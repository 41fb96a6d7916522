#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "node/storage/disk.h"

namespace rollway {

inline std::string content_of(const std::string& path) { return read_file(path, kGiB); }

inline void overwrite(const std::string& path, std::string_view bytes) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC), bytes, path);
}

// A Disk over real files that can fill up, fail, and tell what a crash would leave. It never really syncs.
class FaultyDisk : public storage::Disk {
 public:
  // What becomes of the writes that were not synced.
  enum class Crash { kAllLost, kHalfWritten, kZeroed, kAllKept };
  // The content of each file, by its path.
  using Image = std::map<std::string, std::string>;

  // Makes an image's files, with `from` at the start of each path replaced by `to`.
  static void restore(const Image& image, const std::string& from, const std::string& to) {
    for (const auto& [path, bytes] : image) {
      const std::string moved = to + path.substr(from.size());
      make_unsynced_folders(parent_folder(moved));
      overwrite(moved, bytes);
    }
  }

  Image after(Crash crash) const {
    const std::lock_guard lock(mutex_);
    Image image;
    for (const auto& [path, file] : crash == Crash::kAllLost ? synced_names_ : names_) {
      std::string bytes = crash == Crash::kAllKept ? file->written : file->synced;
      const std::string added = file->written.substr(std::min(bytes.size(), file->written.size()));
      if (crash == Crash::kHalfWritten) bytes += added.substr(0, added.size() / 2);
      if (crash == Crash::kZeroed) bytes.append(added.size(), '\0');
      image[path] = bytes;
    }
    return image;
  }

  storage::DiskFile create(const std::string& path) override {
    return step([&] {
      if (space <= 0 && !file_exists(path)) throw system_error("cannot open", path, ENOSPC);
      file_at(path);
      return storage::Disk::create(path);
    });
  }

  void write(const storage::DiskFile& file, uint64_t offset, std::string_view bytes) override {
    step([&] {
      std::string& written = file_at(file.path).written;
      written = content_of(file.path);
      const std::string_view taken =
          bytes.substr(0, written.size() + space - std::min(offset, written.size()));
      storage::Disk::write(file, offset, taken);
      note_content(file.path);
      if (taken.size() < bytes.size()) throw system_error("cannot write", file.path, ENOSPC);
    });
  }

  void truncate(const storage::DiskFile& file, uint64_t size) override {
    step([&] {
      storage::Disk::truncate(file, size);
      note_content(file.path);
    });
  }

  void sync(const storage::DiskFile& file) override {
    step([&] {
      file_at(file.path).synced = file_at(file.path).written;
      ++syncs;
    });
  }

  void sync_folder(const std::string& folder) override {
    step([&] {
      std::erase_if(synced_names_, [&](const auto& named) { return parent_folder(named.first) == folder; });
      for (const std::string& name : list_folder(folder)) {
        const std::string path = fmt::format("{}/{}", folder, name);
        if (file_exists(path + "/")) continue;
        file_at(path);
        synced_names_[path] = names_[path];
      }
    });
  }

  void make_folders(const std::string& path, unsigned /*mode*/) override {
    step([&] {
      if (space <= 0 && !file_exists(path)) throw system_error("cannot make the folder", path, ENOSPC);
      make_unsynced_folders(path);
    });
  }

  void rename(const std::string& from, const std::string& to) override {
    step([&] {
      file_at(from);
      storage::Disk::rename(from, to);
      names_[to] = names_.extract(from).mapped();
    });
  }

  void remove(const std::string& path) override {
    step([&] {
      storage::Disk::remove(path);
      if (const auto named = names_.extract(path)) space += named.mapped()->written.size();
    });
  }

  // The bytes that are free.
  std::atomic<int64_t> space = kGiB;
  // The steps with these numbers, counted from 1, fail with EIO.
  std::atomic<int> first_failure = 0;
  std::atomic<int> last_failure = 0;
  std::atomic<int> steps = 0;
  std::atomic<int> syncs = 0;
  // Called before each step, on its thread.
  std::function<void()> before_step;

 private:
  struct File {
    std::string written;
    std::string synced;
  };

  static void make_unsynced_folders(const std::string& path) {
    if (file_exists(path)) return;
    make_unsynced_folders(parent_folder(path));
    if (::mkdir(path.c_str(), 0700) != 0) throw system_error("cannot make the folder", path);
  }

  template <typename Action>
  std::invoke_result_t<Action> step(Action action) {
    if (before_step) before_step();
    const std::lock_guard lock(mutex_);
    const int number = ++steps;
    if (number >= first_failure && number <= last_failure) throw system_error("cannot use", "the disk", EIO);
    return action();
  }

  File& file_at(const std::string& path) {
    std::shared_ptr<File>& file = names_[path];
    if (!file) file = std::make_shared<File>();
    return *file;
  }

  void note_content(const std::string& path) {
    std::string& written = file_at(path).written;
    space += written.size();
    written = content_of(path);
    space -= written.size();
  }

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<File>> names_;
  std::map<std::string, std::shared_ptr<File>> synced_names_;
};

}  // namespace rollway
