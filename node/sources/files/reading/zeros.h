#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "shared/base/file_bytes.h"
#include "shared/base/time.h"

// Zero bytes in a text log, where they stand for text that is not written yet. A memory-mapped appender
// preallocates them at the end of its file. An NFS client that writes pages out of order leaves them in the
// middle. `unit` is the size of the text's code unit: 1, 2 or 4.
namespace rollway::sources::files {

inline uint64_t round_up(uint64_t offset, size_t unit) { return (offset + unit - 1) / unit * unit; }

// Text can hold a few zeros in a row: up to six in UTF-32.
constexpr size_t kMinGap = 8;

// The first run of zeros in `bytes`, which lie at `offset`, that may be filled in later. That is a run of
// kMinGap or more, or one that ends with a page or with `bytes`. With `is_strict` it is any run.
std::optional<ByteRange> find_gap(std::string_view bytes, uint64_t offset, size_t unit, bool is_strict);

// The first offset in `range` whose byte is not zero, or else its end. Throws Error.
uint64_t skip_zeros(const Fd& fd, ByteRange range, std::string_view path);

// Follows the end of the text in a file whose last bytes may be zeros.
class TextEnd {
 public:
  // Call it when the file's size or time has changed.
  void note_change() { needs_search_ = true; }
  void note_text_up_to(uint64_t end) { end_ = end; }
  // While the writer goes on where it was, this reads a few pages however many zeros follow. Throws Error.
  uint64_t find(const Fd& fd, uint64_t size, size_t unit, std::string_view path);

 private:
  uint64_t end_ = 0;
  bool needs_search_ = true;
  Instant search_not_before_;
};

}  // namespace rollway::sources::files
