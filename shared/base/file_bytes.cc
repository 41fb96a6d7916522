#include "shared/base/file_bytes.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "shared/base/error.h"

namespace rollway {

size_t read_at(const Fd& fd, uint64_t offset, char* out, size_t size, std::string_view path) {
  size_t done = 0;
  while (done < size) {
    const ssize_t count = TEMP_FAILURE_RETRY(::pread(fd.get(), out + done, size - done, offset + done));
    if (count < 0) throw system_error("cannot read", path);
    if (count == 0) break;
    done += count;
  }
  return done;
}

std::string read_at(const Fd& fd, uint64_t offset, size_t size, std::string_view path) {
  std::string bytes(size, '\0');
  bytes.resize(read_at(fd, offset, bytes.data(), size, path));
  return bytes;
}

std::vector<ByteRange> extents_in(const Fd& fd, ByteRange range) {
  std::vector<ByteRange> extents;
  while (range.from < range.to) {
    const off_t data = ::lseek(fd.get(), static_cast<off_t>(range.from), SEEK_DATA);
    if (data < 0 && errno != ENXIO) extents.push_back(range);
    if (data < 0 || static_cast<uint64_t>(data) >= range.to) break;
    const off_t hole = ::lseek(fd.get(), data, SEEK_HOLE);
    range.from = hole > data ? std::min<uint64_t>(hole, range.to) : range.to;
    extents.push_back({static_cast<uint64_t>(data), range.from});
  }
  return extents;
}

}  // namespace rollway
