#include "shared/deserializers/avro_codecs.h"

#define ZLIB_CONST
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::deserializers {
namespace {

Error too_large() { return Error("a block expands to more than {}", format_size(kMaxAvroBlockSize)); }

void grow(std::string& out) {
  if (out.size() >= kMaxAvroBlockSize) throw too_large();
  out.resize(std::clamp<size_t>(2 * out.size(), 64 * kKiB, kMaxAvroBlockSize));
}

std::string expand_null(std::string_view block) { return std::string(block); }

std::string expand_deflate(std::string_view block) {
  z_stream stream{};
  if (::inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw Error("zlib is out of memory");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, ::inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(block.data());
  stream.avail_in = block.size();
  std::string out;
  for (int result = Z_OK; result != Z_STREAM_END;) {
    if (stream.total_out == out.size()) grow(out);
    stream.next_out = reinterpret_cast<Bytef*>(out.data() + stream.total_out);
    stream.avail_out = out.size() - stream.total_out;
    result = ::inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) throw Error("a block is not valid deflate data");
  }
  out.resize(stream.total_out);
  return out;
}

// The compressed bytes are followed by the big-endian CRC-32 of the expanded ones.
std::string expand_snappy(std::string_view block) {
  constexpr size_t kSumSize = 4;
  size_t size = 0;
  if (block.size() < kSumSize ||
      ::snappy_uncompressed_length(block.data(), block.size(), &size) != SNAPPY_OK) {
    throw Error("a block is not valid snappy data");
  }
  if (size > kMaxAvroBlockSize) throw too_large();
  std::string out(size, '\0');
  if (::snappy_uncompress(block.data(), block.size() - kSumSize, out.data(), &size) != SNAPPY_OK) {
    throw Error("a block is not valid snappy data");
  }
  uint32_t sum = 0;
  for (const char byte : block.substr(block.size() - kSumSize)) sum = sum << 8 | static_cast<uint8_t>(byte);
  if (sum != ::crc32_z(0, reinterpret_cast<const Bytef*>(out.data()), size)) {
    throw Error("a block does not match its checksum");
  }
  return out;
}

std::string expand_zstandard(std::string_view block) {
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(::ZSTD_createDCtx(), ::ZSTD_freeDCtx);
  ZSTD_inBuffer in{block.data(), block.size(), 0};
  std::string out;
  size_t used = 0;
  for (size_t awaited = 1; awaited != 0 || in.pos < in.size;) {
    if (used == out.size()) grow(out);
    ZSTD_outBuffer room{out.data(), out.size(), used};
    awaited = ::ZSTD_decompressStream(context.get(), &room, &in);
    used = room.pos;
    const bool is_starved = awaited != 0 && in.pos == in.size && used < out.size();
    if (::ZSTD_isError(awaited) != 0 || is_starved) throw Error("a block is not valid zstandard data");
  }
  out.resize(used);
  return out;
}

}  // namespace

AvroCodec avro_codec(std::string_view name) {
  if (name == "null") return expand_null;
  if (name == "deflate") return expand_deflate;
  if (name == "snappy") return expand_snappy;
  if (name == "zstandard") return expand_zstandard;
  throw Error("its codec is {}; write it with null, deflate, snappy or zstandard", quote(name));
}

}  // namespace rollway::deserializers
