#include "shared/compression/compressor.h"

#define ZLIB_CONST
#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

#include <array>

#include "shared/base/error.h"
#include "shared/base/units.h"

namespace rollway::compression {
namespace {

constexpr int kMessageLevel = 1;
// On logs, the levels above these cost much more time and gain little.
constexpr int kGzipStreamLevel = 5;
constexpr int kZstdStreamLevel = 3;

using Piece = std::array<char, 32 * kKiB>;

class PlainStream : public StreamCompressor {
 public:
  void write(std::string_view bytes, std::string& out) override { out += bytes; }
  void finish(std::string& /*out*/) override {}
};

class GzipStream : public StreamCompressor {
 public:
  GzipStream() {
    constexpr int kGzipHeader = 16;
    ROLLWAY_CHECK(deflateInit2(&stream_, kGzipStreamLevel, Z_DEFLATED, MAX_WBITS + kGzipHeader, 8,
                               Z_DEFAULT_STRATEGY) == Z_OK);
  }
  ~GzipStream() override { deflateEnd(&stream_); }

  void write(std::string_view bytes, std::string& out) override { run(bytes, Z_NO_FLUSH, out); }
  void finish(std::string& out) override { run("", Z_FINISH, out); }

 private:
  void run(std::string_view bytes, int mode, std::string& out) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = bytes.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(piece_.data());
      stream_.avail_out = piece_.size();
      deflate(&stream_, mode);
      out.append(piece_.data(), piece_.size() - stream_.avail_out);
    } while (stream_.avail_out == 0);
  }

  z_stream stream_{};
  Piece piece_;
};

class ZstdStream : public StreamCompressor {
 public:
  ZstdStream() {
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kZstdStreamLevel);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  void write(std::string_view bytes, std::string& out) override { run(bytes, ZSTD_e_continue, out); }
  void finish(std::string& out) override { run("", ZSTD_e_end, out); }

 private:
  void run(std::string_view bytes, ZSTD_EndDirective mode, std::string& out) {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    size_t unflushed = 0;
    do {
      ZSTD_outBuffer output{piece_.data(), piece_.size(), 0};
      unflushed = ZSTD_compressStream2(context_.get(), &output, &input, mode);
      ROLLWAY_CHECK(!ZSTD_isError(unflushed));
      out.append(piece_.data(), output.pos);
    } while (mode == ZSTD_e_end ? unflushed > 0 : input.pos < input.size);
  }

  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  Piece piece_;
};

}  // namespace

std::string_view suffix_of(Format format) {
  return format == Format::kGzip ? ".gz" : format == Format::kZstd ? ".zst" : "";
}

std::string_view coding_of(Format format) {
  return format == Format::kGzip ? "gzip" : format == Format::kZstd ? "zstd" : "";
}

MessageCompressor::MessageCompressor(Format format) : format_(format) {
  if (format == Format::kGzip)
    context_.reset(libdeflate_alloc_compressor(kMessageLevel), libdeflate_free_compressor);
  if (format == Format::kZstd) context_.reset(ZSTD_createCCtx(), ZSTD_freeCCtx);
}

std::string MessageCompressor::compress(std::string bytes) {
  if (format_ == Format::kNone) return bytes;
  auto* const gzip = format_ == Format::kGzip ? static_cast<libdeflate_compressor*>(context_.get()) : nullptr;
  const size_t bound =
      gzip != nullptr ? libdeflate_gzip_compress_bound(gzip, bytes.size()) : ZSTD_compressBound(bytes.size());
  // Only the pages that are written become resident.
  const auto buffer = std::make_unique_for_overwrite<char[]>(bound);
  const size_t size = gzip != nullptr
                          ? libdeflate_gzip_compress(gzip, bytes.data(), bytes.size(), buffer.get(), bound)
                          : ZSTD_compressCCtx(static_cast<ZSTD_CCtx*>(context_.get()), buffer.get(), bound,
                                              bytes.data(), bytes.size(), kMessageLevel);
  ROLLWAY_CHECK(size > 0 && size <= bound);
  return {buffer.get(), size};
}

std::unique_ptr<StreamCompressor> StreamCompressor::make(Format format) {
  if (format == Format::kGzip) return std::make_unique<GzipStream>();
  if (format == Format::kZstd) return std::make_unique<ZstdStream>();
  return std::make_unique<PlainStream>();
}

}  // namespace rollway::compression
