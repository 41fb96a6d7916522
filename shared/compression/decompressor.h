#pragma once

#include <memory>
#include <span>
#include <string_view>

namespace rollway::compression {

// Decompresses one stream, a piece at a time. No I/O.
class Decompressor {
 public:
  // kZlib accepts a zlib or a gzip header, and kDeflate has none. kLzma accepts xz too.
  enum class Algorithm { kDeflate, kZlib, kZip, kBzip2, kLzma, kZstd, kLz4 };

  static std::unique_ptr<Decompressor> make(Algorithm algorithm);

  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  // Removes what it consumes from the front of `input`, and what it fills from the front of `output`.
  // Returns true at the end of the stream. Throws Error with the reason; the caller names the data.
  virtual bool expand(std::string_view& input, std::span<char>& output) = 0;
};

}  // namespace rollway::compression
