#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace rollway {

// The memory of one batch. It only grows, never moves what it gave out, and is freed whole.
// One thread at a time may allocate; any may read.
class Arena {
 public:
  // Uninitialised bytes. A large request, such as a read buffer, gets a block of exactly its size.
  char* allocate(size_t size, size_t alignment = 1) {
    const size_t padding = -reinterpret_cast<uintptr_t>(top_) & (alignment - 1);
    if (top_ == nullptr || size + padding > static_cast<size_t>(end_ - top_)) return allocate_block(size);
    char* start = top_ + padding;
    top_ = start + size;
    return start;
  }

  // Uninitialised room for `count` values of a type that needs no destructor.
  template <typename T>
  T* allocate_array(size_t count) {
    return reinterpret_cast<T*>(allocate(count * sizeof(T), alignof(T)));
  }

  // Lengthens the allocation that ends at `end`, if it is the newest and its block has room.
  bool extend(const void* end, size_t size) {
    if (end != top_ || top_ == nullptr || size > static_cast<size_t>(end_ - top_)) return false;
    top_ += size;
    return true;
  }

  // Gives back the unused end of an allocation that was made for the worst case, if it is the newest.
  void shrink(const char* end, char* used_end) {
    if (end == top_) top_ = used_end;
  }

  std::string_view copy(std::string_view bytes);

  // All the bytes held, used or not.
  size_t footprint() const { return footprint_; }

 private:
  char* allocate_block(size_t size);

  std::vector<std::unique_ptr<char[]>> blocks_;
  char* top_ = nullptr;
  char* end_ = nullptr;
  size_t next_block_ = 512;
  size_t footprint_ = 0;
};

}  // namespace rollway
