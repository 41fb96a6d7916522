#pragma once

#include <cstdint>
#include <string_view>

#include "node/sources/files/reading/open_file.h"

namespace rollway::sources::files {

// A file's identity, which is its content: its first bytes, and the last ones that were seen.
// The second tells apart files that share a banner. What touches a file throws Error.
struct Fingerprint {
  static constexpr size_t kSpanSize = 1024;

  struct Span {
    uint64_t at = 0;
    uint64_t size = 0;
    uint64_t hash = 0;

    static Span of(uint64_t at, std::string_view bytes);
  };

  enum class Match : uint8_t {
    kSame,
    kShorter,  // it begins alike, but ends before `last` does
    kOther,
  };

  Match compare(OpenFile& handle) const;

  // Takes in more of a file that was shorter than a span. Leading zeros are no part of the head.
  void extend_head(OpenFile& handle);
  // That, and the file's present end. An archive keeps the `last` of the file that it was made of.
  Fingerprint extended(OpenFile& handle) const;

  Span head;
  Span last;
};

// Whether all of `copy` is the beginning of `original`, as far as both ends of it tell.
bool is_copy(OpenFile& copy, OpenFile& original);

}  // namespace rollway::sources::files
