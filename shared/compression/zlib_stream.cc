#include "shared/compression/zlib_stream.h"

#define ZLIB_CONST
#include <zlib.h>

#include "shared/base/error.h"

namespace rollway::compression {
namespace {

constexpr int kWithEitherHeader = 32;

std::shared_ptr<z_stream> make_stream(int (*end)(z_stream*)) {
  return {new z_stream{}, [end](z_stream* stream) {
            end(stream);
            delete stream;
          }};
}

// Runs `step` from `input` to the end of `out`, which grows by at most `room`.
int run(int (*step)(z_stream*, int), int mode, z_stream& stream, std::string_view& input, std::string& out,
        size_t room) {
  out.resize(out.size() + room);
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data() + out.size() - room);
  stream.avail_out = room;
  const int result = step(&stream, mode);
  input.remove_prefix(input.size() - stream.avail_in);
  out.erase(out.size() - stream.avail_out);
  return result;
}

}  // namespace

Inflater::Inflater() : stream_(make_stream(inflateEnd)) {
  ROLLWAY_CHECK(inflateInit2(stream_.get(), MAX_WBITS + kWithEitherHeader) == Z_OK);
}

size_t Inflater::inflate(std::string_view& input, std::string& out, size_t most) {
  if (is_finished_) return 0;
  const size_t before = out.size();
  const int result = run(::inflate, Z_SYNC_FLUSH, *stream_, input, out, most);
  is_finished_ = result == Z_STREAM_END;
  if (!is_finished_ && result != Z_OK && result != Z_BUF_ERROR) {
    throw Error("the compressed data is damaged: {}",
                stream_->msg != nullptr ? stream_->msg : zError(result));
  }
  return out.size() - before;
}

Deflater::Deflater(int level) : stream_(make_stream(deflateEnd)) {
  const int window_bits = level == 0 ? 9 : MAX_WBITS;
  const int memory_level = level == 0 ? 1 : 8;
  ROLLWAY_CHECK(
      deflateInit2(stream_.get(), level, Z_DEFLATED, window_bits, memory_level, Z_DEFAULT_STRATEGY) == Z_OK);
}

std::string Deflater::deflate(std::string_view bytes, int mode) {
  std::string out;
  do {
    run(::deflate, mode, *stream_, bytes, out, bytes.size() / 4 + 256);
  } while (stream_->avail_out == 0);
  return out;
}

std::string Deflater::flush(std::string_view bytes) { return deflate(bytes, Z_SYNC_FLUSH); }

std::string Deflater::finish(std::string_view bytes) {
  std::string out = deflate(bytes, Z_FINISH);
  deflateReset(stream_.get());
  return out;
}

}  // namespace rollway::compression
