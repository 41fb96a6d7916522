#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shared/base/path.h"

// Blocking file operations. All throw Error, with the path and errno.
namespace rollway {

// The one owner of a descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// open(2), always close-on-exec.
Fd open_file(const std::string& path, int flags, unsigned mode = 0600);

// The whole file. One longer than `limit` is refused without being read to its end.
std::string read_file(const std::string& path, size_t limit);
std::string read_all(const Fd& fd, size_t limit, std::string_view path);

void write_all(const Fd& fd, std::string_view bytes, std::string_view path);

// Replaces the file so that after a power loss it holds the old bytes or the new, whole.
void replace_file(const std::string& path, std::string_view bytes);

void sync_folder(const std::string& path);
// Makes the folder and its missing parents, durably.
void make_folders(const std::string& path, unsigned mode = 0700);
// The names in a folder, sorted. A missing folder has none.
std::vector<std::string> list_folder(const std::string& path);
bool file_exists(const std::string& path);
// Differs whenever the file has been written or replaced. "" for a missing file.
std::string file_version(const std::string& path);

}  // namespace rollway
