#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "shared/base/units.h"
#include "shared/compression/decompressor.h"

struct z_stream_s;

namespace rollway::compression {

// Expands a stream, by default of zlib or gzip, a bounded piece at a time.
class Inflater {
 public:
  static constexpr size_t kFootprint = 40 * kKiB;  // for zlib

  Inflater() = default;
  explicit Inflater(Decompressor::Algorithm algorithm) : decompressor_(Decompressor::make(algorithm)) {}

  // Takes from the front of `input`, appends at most `limit` bytes to `out`, and returns how many.
  // Throws Error for a damaged stream.
  size_t inflate(std::string_view& input, std::string& out, size_t limit);
  bool is_finished() const { return is_finished_; }

 private:
  std::unique_ptr<Decompressor> decompressor_ = Decompressor::make(Decompressor::Algorithm::kZlib);
  bool is_finished_ = false;
};

// Writes a zlib stream.
class Deflater {
 public:
  // At level 0 it only frames the bytes, and takes next to no memory.
  explicit Deflater(int level);

  // Returns compressed bytes from which a reader can recover all that was written so far.
  std::string flush(std::string_view bytes);
  // The same, and ends the stream. The next write starts another.
  std::string finish(std::string_view bytes);

 private:
  std::string deflate(std::string_view bytes, int mode);

  std::shared_ptr<z_stream_s> stream_;
};

}  // namespace rollway::compression
