#pragma once

#include <cstdint>

#include "node/sources/files/reading/open_file.h"

namespace rollway::sources::files {

// Identifies a file by its content: hashes of its first bytes and of the last bytes that were seen. The
// second tells apart files that start with the same banner. Functions that read throw Error.
struct Fingerprint {
  static constexpr size_t kSpanSize = 1024;

  struct Span {
    uint64_t at = 0;
    uint64_t size = 0;
    uint64_t hash = 0;
  };

  enum class Match : uint8_t {
    kSame,
    kShorter,  // the head matches, but the file ends before `last` does
    kOther,
  };

  Match compare(OpenFile& handle) const;

  // Extends a head that is shorter than kSpanSize. Leading zeros are not part of the head.
  void extend_head(OpenFile& handle);
  // A copy with the head extended and the file's present end. An archive keeps its original's `last`.
  Fingerprint extended(OpenFile& handle) const;

  Span head;
  Span last;
};

// Whether `copy` is a prefix of `original`, judged by the copy's first and last bytes.
bool is_copy(OpenFile& copy, OpenFile& original);

}  // namespace rollway::sources::files
