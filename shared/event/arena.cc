#include "shared/event/arena.h"

#include <algorithm>

namespace rollway {

std::string_view Arena::copy(std::string_view bytes) {
  char* start = allocate(bytes.size());
  std::copy(bytes.begin(), bytes.end(), start);
  return {start, bytes.size()};
}

char* Arena::allocate_block(size_t size) {
  constexpr size_t kMaxSharedBlockSize = 64 * 1024;
  const size_t block_size = std::max(size, next_block_);
  next_block_ = std::min(2 * next_block_, kMaxSharedBlockSize);
  char* block = blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(block_size)).get();
  footprint_ += block_size;
  top_ = block + size;
  end_ = block + block_size;
  return block;
}

}  // namespace rollway
