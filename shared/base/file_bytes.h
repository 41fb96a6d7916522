#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shared/base/file.h"

// Reading an open file by offset. All throw Error, which names `path`.
namespace rollway {

struct ByteRange {
  uint64_t from = 0;
  uint64_t to = 0;
};

// Both give less than `size` only at the end of the file.
size_t read_at(const Fd& fd, uint64_t offset, char* out, size_t size, std::string_view path);
std::string read_at(const Fd& fd, uint64_t offset, size_t size, std::string_view path);

// The parts of `range` that are not holes of a sparse file, in order.
std::vector<ByteRange> extents_in(const Fd& fd, ByteRange range);

}  // namespace rollway
