#include "shared/compression/zlib_stream.h"

#define ZLIB_CONST
#include <zlib.h>

#include <span>

#include "shared/base/error.h"

namespace rollway::compression {

size_t Inflater::inflate(std::string_view& input, std::string& out, size_t limit) {
  if (is_finished_) return 0;
  out.resize(out.size() + limit);
  std::span<char> room = std::span(out).last(limit);
  try {
    is_finished_ = decompressor_->expand(input, room);
  } catch (const Error& error) {
    out.resize(out.size() - room.size());
    throw Error("the compressed data is damaged: {}", error.what());
  }
  out.resize(out.size() - room.size());
  return limit - room.size();
}

Deflater::Deflater(int level) {
  stream_ = std::shared_ptr<z_stream>(new z_stream{}, [](z_stream* stream) {
    deflateEnd(stream);
    delete stream;
  });
  const int window_bits = level == 0 ? 9 : MAX_WBITS;
  const int memory_level = level == 0 ? 1 : 8;
  ROLLWAY_CHECK(
      deflateInit2(stream_.get(), level, Z_DEFLATED, window_bits, memory_level, Z_DEFAULT_STRATEGY) == Z_OK);
}

std::string Deflater::deflate(std::string_view bytes, int mode) {
  std::string out;
  stream_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream_->avail_in = bytes.size();
  do {
    const size_t used = out.size();
    stream_->avail_out = stream_->avail_in / 4 + 256;
    out.resize(used + stream_->avail_out);
    stream_->next_out = reinterpret_cast<Bytef*>(out.data() + used);
    ::deflate(stream_.get(), mode);
  } while (stream_->avail_out == 0);
  out.erase(out.size() - stream_->avail_out);
  return out;
}

std::string Deflater::flush(std::string_view bytes) { return deflate(bytes, Z_SYNC_FLUSH); }

std::string Deflater::finish(std::string_view bytes) {
  std::string out = deflate(bytes, Z_FINISH);
  deflateReset(stream_.get());
  return out;
}

}  // namespace rollway::compression
