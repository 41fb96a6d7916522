#include "shared/base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "shared/base/error.h"
#include "shared/base/units.h"

namespace rollway {

Fd& Fd::operator=(Fd&& other) noexcept {
  const Fd old(std::exchange(fd_, other.release()));
  return *this;
}

Fd::~Fd() {
  if (fd_ >= 0) ::close(fd_);
}

Fd open_file(const std::string& path, int flags, unsigned mode) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) throw system_error("cannot open", path);
  return fd;
}

std::string read_file(const std::string& path, size_t limit) {
  return read_all(open_file(path, O_RDONLY), limit, path);
}

std::string read_all(const Fd& fd, size_t limit, std::string_view path) {
  std::string bytes;
  std::array<char, 16 * kKiB> block;
  while (const ssize_t count = TEMP_FAILURE_RETRY(::read(fd.get(), block.data(), block.size()))) {
    if (count < 0) throw system_error("cannot read", path);
    bytes.append(block.data(), count);
    if (bytes.size() > limit) throw Error("{} is larger than the limit of {}", path, format_size(limit));
  }
  return bytes;
}

void write_all(const Fd& fd, std::string_view bytes, std::string_view path) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(fd.get(), bytes.data(), bytes.size()));
    if (count < 0) throw system_error("cannot write", path);
    bytes.remove_prefix(count);
  }
}

void replace_file(const std::string& path, std::string_view bytes) {
  const std::string draft = path + ".new";
  const Fd fd = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  write_all(fd, bytes, draft);
  if (::fdatasync(fd.get()) != 0) throw system_error("cannot sync", draft);
  if (::rename(draft.c_str(), path.c_str()) != 0) throw system_error("cannot replace", path);
  sync_folder(parent_folder(path));
}

void sync_folder(const std::string& path) {
  if (::fsync(open_file(path, O_RDONLY | O_DIRECTORY).get()) != 0) throw system_error("cannot sync", path);
}

void make_folders(const std::string& path, unsigned mode) {
  if (file_exists(path)) return;
  const std::string parent = parent_folder(path);
  if (parent != path) make_folders(parent, mode);
  if (::mkdir(path.c_str(), mode) != 0 && errno != EEXIST) throw system_error("cannot make the folder", path);
  sync_folder(parent);
}

std::vector<std::string> list_folder(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
  if (!folder && errno == ENOENT) return {};
  if (!folder) throw system_error("cannot list", path);
  std::vector<std::string> names;
  while (const dirent* entry = ::readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

bool file_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

std::string file_version(const std::string& path) {
  struct stat info = {};
  if (::stat(path.c_str(), &info) != 0) return "";
  return fmt::format("{} {} {} {}.{}", info.st_dev, info.st_ino, info.st_size, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

}  // namespace rollway
