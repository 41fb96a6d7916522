#include "shared/compression/compression.h"

#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <string>

#include "shared/base/error.h"
#include "shared/base/units.h"

namespace rollway::compression {
namespace {

using namespace std::string_view_literals;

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

template <int kWindowBits>
class Deflate : public Decompressor {
 public:
  Deflate() { ROLLWAY_CHECK(::inflateInit2(&stream_, kWindowBits) == Z_OK); }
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
  static uint32_t number(std::string_view bytes, size_t at, size_t size) {
    uint32_t value = 0;
    while (size-- > 0) value = value << 8 | static_cast<uint8_t>(bytes[at + size]);
    return value;
  }

  static bool gather(std::string& bytes, size_t size, std::string_view& input) {
    const std::string_view more = input.substr(0, size - std::min(size, bytes.size()));
    bytes.append(more);
    input.remove_prefix(more.size());
    return bytes.size() >= size;
  }

  bool take_header(std::string_view& input) {
    constexpr size_t kFixedSize = 30;
    if (!gather(header_, kFixedSize, input)) return false;
    const bool is_encrypted = (number(header_, 6, 2) & 1) != 0;
    if (is_encrypted || number(header_, 8, 2) != Z_DEFLATED) throw Error("it is encrypted, or not deflated");
    return gather(header_, kFixedSize + number(header_, 26, 2) + number(header_, 28, 2), input);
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
    if (number(trailer_, directory + 16, 4) != crc_) throw Error("its checksum is wrong");
    return trailer_.size() >= end + kEndSize + number(trailer_, end + 20, 2);
  }

  std::string header_;
  Deflate<-MAX_WBITS> deflate_;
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
    // libzstd takes many calls in a row that do nothing for an error.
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

template <typename Kind>
std::unique_ptr<Decompressor> make() {
  return std::make_unique<Kind>();
}

constexpr auto kCompressions = std::to_array<Compression>({
    {"gzip", ".gz", "\x1F\x8B\x08", make<Deflate<16 + MAX_WBITS>>},
    {"xz", ".xz", "\xFD\x37\x7A\x58\x5A\x00"sv, make<Lzma>, true},
    {"zstd", ".zst", "\x28\xB5\x2F\xFD", make<Zstd>, true},
    // pzstd begins with a frame to skip.
    {"zstd", ".zstd", "\x50\x2A\x4D\x18", make<Zstd>, true},
    {"bzip2", ".bz2", "BZh", make<Bzip2>, true},
    {"lz4", ".lz4", "\x04\x22\x4D\x18", make<Lz4>, true},
    {"zip", ".zip", "PK\x03\x04", make<Zip>},
    {"lzma", ".lzma", "", make<Lzma>, true},
    {"7z", ".7z", "7z\xBC\xAF\x27\x1C"},
    {"brotli", ".br", ""},
    {"compress", ".Z", ""},
    {"lzip", ".lz", "LZIP\x01"},
    {"lzop", ".lzo", "\x89LZO\x00"sv},
    {"rar", ".rar", "Rar!\x1A\x07"},
    {"snappy", ".sz", "\xFF\x06\x00\x00sNaPpY"sv},
});

constexpr Compression kTar{"tar", ".tar"};

bool has_magic(const Compression& compression, std::string_view start) {
  if (compression.magic.empty() || !start.starts_with(compression.magic)) return false;
  if (compression.name != "bzip2") return true;
  // A line of text could begin with "BZh". A block, or the end of an empty stream, follows the level.
  const std::string_view block = start.substr(std::min<size_t>(4, start.size()));
  return block.starts_with("1AY&SY") || block.starts_with("\x17\x72\x45\x38\x50\x90");
}

}  // namespace

const Compression* compression_by_name(std::string_view path) {
  const auto* found = std::ranges::find_if(
      kCompressions, [&](const Compression& compression) { return path.ends_with(compression.suffix); });
  return found != kCompressions.end() ? found : nullptr;
}

const Compression* compression_by_content(std::string_view start, std::string_view path) {
  for (const Compression& compression : kCompressions) {
    if (has_magic(compression, start)) return &compression;
  }
  constexpr size_t kTarMagicAt = 257;
  const std::string_view tar = start.substr(std::min(kTarMagicAt, start.size()));
  if (tar.starts_with("ustar\0"sv) || tar.starts_with("ustar  \0"sv)) return &kTar;
  const Compression* named = compression_by_name(path);
  return named != nullptr && named->magic.empty() ? named : nullptr;
}

std::string_view without_archive_suffix(std::string_view path) {
  if (path.ends_with(".tmp")) path.remove_suffix(4);
  if (const Compression* compression = compression_by_name(path))
    path.remove_suffix(compression->suffix.size());
  return path;
}

}  // namespace rollway::compression
