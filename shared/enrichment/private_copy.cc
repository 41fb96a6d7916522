#include "shared/enrichment/private_copy.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "shared/base/error.h"

namespace rollway::enrichment {
namespace {

// Copies within the kernel. After false, errno says why.
bool copy_all(const Fd& from, const Fd& to) {
  constexpr size_t kChunkSize = size_t{1} << 30;
  off_t offset = 0;
  // This shares the blocks where the file system can. It fails between file systems, and sendfile() goes on.
  while (::copy_file_range(from.get(), &offset, to.get(), nullptr, kChunkSize, 0) > 0) continue;
  while (true) {
    const ssize_t count = ::sendfile(to.get(), from.get(), &offset, kChunkSize);
    if (count == 0) return true;
    if (count < 0 && errno != EINTR) return false;
  }
}

}  // namespace

std::string open_file_version(const Fd& file, const std::string& path) {
  struct stat info{};
  if (::fstat(file.get(), &info) != 0) throw system_error("cannot examine", path);
  if (!S_ISREG(info.st_mode)) throw Error("{} is not a regular file", path);
  return fmt::format("{} {} {} {}.{}", info.st_dev, info.st_ino, info.st_size, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

Fd private_copy(const Fd& file, const std::string& path) {
  const std::string version = open_file_version(file, path);
  const char* const folder = std::getenv("TMPDIR");
  Fd copy(::open(folder != nullptr && *folder != '\0' ? folder : "/var/tmp",
                 O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600));
  if (!copy || !copy_all(file, copy)) {
    copy = Fd(::memfd_create("rollway-copy", MFD_CLOEXEC));
    if (!copy || !copy_all(file, copy)) throw system_error("cannot make a private copy of", path);
  }
  if (open_file_version(file, path) != version) throw Error("{} is still being written", path);
  return copy;
}

}  // namespace rollway::enrichment
