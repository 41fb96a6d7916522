#include "node/storage/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "shared/base/text.h"

namespace rollway::storage {

DiskFile Disk::create(const std::string& path) { return {open_file(path, O_WRONLY | O_CREAT), path}; }

void Disk::write(const DiskFile& file, uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::pwrite(file.fd.get(), bytes.data(), bytes.size(), offset));
    if (count < 0) throw system_error("cannot write", file.path);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void Disk::truncate(const DiskFile& file, uint64_t size) {
  if (::ftruncate(file.fd.get(), size) != 0) throw system_error("cannot shorten", file.path);
}

void Disk::sync(const DiskFile& file) {
  if (::fdatasync(file.fd.get()) != 0) throw system_error("cannot sync", file.path);
}

void Disk::sync_folder(const std::string& path) { rollway::sync_folder(path); }

void Disk::make_folders(const std::string& path, unsigned mode) { rollway::make_folders(path, mode); }

void Disk::rename(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) throw system_error("cannot rename", from);
}

void Disk::remove(const std::string& path) {
  if (std::remove(path.c_str()) != 0 && errno != ENOENT && errno != ENOTEMPTY)
    throw system_error("cannot remove", path);
}

std::vector<std::string> list_named_folders(const std::string& path) {
  std::vector<std::string> names = list_folder(path);
  std::erase_if(names, [&](const std::string& name) {
    return !is_name(name) || !file_exists(fmt::format("{}/{}/", path, name));
  });
  return names;
}

uint64_t file_size(const std::string& path) {
  struct stat info{};
  if (::stat(path.c_str(), &info) != 0 && errno != ENOENT) throw system_error("cannot examine", path);
  return info.st_size;
}

}  // namespace rollway::storage
