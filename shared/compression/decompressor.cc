#include "shared/compression/decompressor.h"

#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <string>

#include "shared/base/units.h"
#include "shared/wire/bytes.h"

namespace rollway::compression {
namespace {

// zlib, libbz2 and liblzma name the members of their streams alike.
template <typename Stream, typename Call>
auto run_stream(Stream& stream, std::string_view& input, std::span<char>& output, Call call) {
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(input.data()));
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(output.data());
  stream.avail_out = output.size();
  const auto result = call();
  input.remove_prefix(input.size() - stream.avail_in);
  output = output.last(stream.avail_out);
  return result;
}

class Deflate : public Decompressor {
 public:
  explicit Deflate(int window_bits) { ROLLWAY_CHECK(::inflateInit2(&stream_, window_bits) == Z_OK); }
  ~Deflate() override { ::inflateEnd(&stream_); }

  bool expand(std::string_view& input, std::span<char>& output) override {
    const int result = run_stream(stream_, input, output, [&] { return ::inflate(&stream_, Z_NO_FLUSH); });
    if (result == Z_OK || result == Z_BUF_ERROR || result == Z_STREAM_END) return result == Z_STREAM_END;
    throw Error(stream_.msg != nullptr ? stream_.msg : "its data is corrupt");
  }

 private:
  z_stream stream_{};
};

// A zip file with one deflated entry, as Log4j and Logback write it.
class Zip : public Decompressor {
 public:
  bool expand(std::string_view& input, std::span<char>& output) override {
    if (is_expanded_) return take_trailer(input);
    if (!take_header(input)) return false;
    const std::span<char> whole = output;
    is_expanded_ = deflate_.expand(input, output);
    crc_ = ::crc32(crc_, reinterpret_cast<const Bytef*>(whole.data()), whole.size() - output.size());
    return is_expanded_ && take_trailer(input);
  }

 private:
  template <typename Integer>
  static Integer field(std::string_view bytes, size_t at) {
    return wire::ByteReader(bytes.substr(at)).fixed<Integer>();
  }

  // Moves input to `bytes` until that has `size`, and returns whether it has.
  static bool gather(std::string& bytes, size_t size, std::string_view& input) {
    const std::string_view more = input.substr(0, size - std::min(size, bytes.size()));
    bytes.append(more);
    input.remove_prefix(more.size());
    return bytes.size() >= size;
  }

  bool take_header(std::string_view& input) {
    constexpr size_t kFixedSize = 30;
    if (!gather(header_, kFixedSize, input)) return false;
    const bool is_encrypted = (field<uint16_t>(header_, 6) & 1) != 0;
    if (is_encrypted || field<uint16_t>(header_, 8) != Z_DEFLATED)
      throw Error("it is encrypted, or not deflated");
    return gather(header_, kFixedSize + field<uint16_t>(header_, 26) + field<uint16_t>(header_, 28), input);
  }

  // What follows the entry is the directory, which has its checksum, and then the number of entries.
  bool take_trailer(std::string_view& input) {
    constexpr size_t kMaxTrailer = 128 * kKiB;
    constexpr size_t kDirectoryEntrySize = 46;
    constexpr size_t kEndSize = 22;
    const bool is_too_long = gather(trailer_, kMaxTrailer, input);
    const size_t directory = trailer_.find("PK\x01\x02");
    if (is_too_long || trailer_.find("PK\x03\x04") < directory) throw Error("it holds more than one file");
    if (directory == std::string::npos) return false;
    const size_t end = trailer_.find("PK\x05\x06", directory + kDirectoryEntrySize);
    if (end == std::string::npos || trailer_.size() < end + kEndSize) return false;
    if (field<uint32_t>(trailer_, directory + 16) != crc_) throw Error("its checksum is wrong");
    return trailer_.size() >= end + kEndSize + field<uint16_t>(trailer_, end + 20);
  }

  std::string header_;
  Deflate deflate_{-MAX_WBITS};
  uint32_t crc_ = 0;
  bool is_expanded_ = false;
  std::string trailer_;
};

class Bzip2 : public Decompressor {
 public:
  Bzip2() { ROLLWAY_CHECK(::BZ2_bzDecompressInit(&stream_, 0, 0) == BZ_OK); }
  ~Bzip2() override { ::BZ2_bzDecompressEnd(&stream_); }

  bool expand(std::string_view& input, std::span<char>& output) override {
    const int result = run_stream(stream_, input, output, [&] { return ::BZ2_bzDecompress(&stream_); });
    if (result != BZ_OK && result != BZ_STREAM_END) throw Error("its data is corrupt");
    return result == BZ_STREAM_END;
  }

 private:
  bz_stream stream_{};
};

// Both xz and the older lzma.
class Lzma : public Decompressor {
 public:
  Lzma() { ROLLWAY_CHECK(::lzma_auto_decoder(&stream_, kMaxMemory, 0) == LZMA_OK); }
  ~Lzma() override { ::lzma_end(&stream_); }

  bool expand(std::string_view& input, std::span<char>& output) override {
    const lzma_ret result =
        run_stream(stream_, input, output, [&] { return ::lzma_code(&stream_, LZMA_RUN); });
    if (result == LZMA_OK || result == LZMA_BUF_ERROR || result == LZMA_STREAM_END)
      return result == LZMA_STREAM_END;
    if (result == LZMA_MEMLIMIT_ERROR)
      throw Error("it needs more than {} of memory", format_size(kMaxMemory));
    throw Error("its data is corrupt");
  }

 private:
  // As much as libzstd allows by default, and twice what `xz -9` needs.
  static constexpr int64_t kMaxMemory = 128 * kMiB;

  lzma_stream stream_{};
};

class Zstd : public Decompressor {
 public:
  Zstd() { ROLLWAY_CHECK(context_ != nullptr); }
  ~Zstd() override { ::ZSTD_freeDCtx(context_); }

  bool expand(std::string_view& input, std::span<char>& output) override {
    // libzstd reports an error after several calls in a row that make no progress.
    if (input.empty() && !has_more_) return false;
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const size_t result = ::ZSTD_decompressStream(context_, &to, &from);
    if (::ZSTD_isError(result) != 0) throw Error(::ZSTD_getErrorName(result));
    input.remove_prefix(from.pos);
    output = output.subspan(to.pos);
    has_more_ = output.empty();
    return result == 0;
  }

 private:
  ZSTD_DCtx* context_ = ::ZSTD_createDCtx();
  bool has_more_ = false;
};

class Lz4 : public Decompressor {
 public:
  Lz4() { ROLLWAY_CHECK(::LZ4F_createDecompressionContext(&context_, LZ4F_VERSION) == 0); }
  ~Lz4() override { ::LZ4F_freeDecompressionContext(context_); }

  bool expand(std::string_view& input, std::span<char>& output) override {
    size_t used = input.size();
    size_t made = output.size();
    const size_t result = ::LZ4F_decompress(context_, output.data(), &made, input.data(), &used, nullptr);
    if (::LZ4F_isError(result) != 0) throw Error("its data is corrupt");
    input.remove_prefix(used);
    output = output.subspan(made);
    return result == 0;
  }

 private:
  LZ4F_dctx* context_ = nullptr;
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::make(Algorithm algorithm) {
  constexpr int kDetectHeader = 32;
  if (algorithm == Algorithm::kZip) return std::make_unique<Zip>();
  if (algorithm == Algorithm::kBzip2) return std::make_unique<Bzip2>();
  if (algorithm == Algorithm::kLzma) return std::make_unique<Lzma>();
  if (algorithm == Algorithm::kZstd) return std::make_unique<Zstd>();
  if (algorithm == Algorithm::kLz4) return std::make_unique<Lz4>();
  return std::make_unique<Deflate>(algorithm == Algorithm::kZlib ? MAX_WBITS + kDetectHeader : -MAX_WBITS);
}

}  // namespace rollway::compression
