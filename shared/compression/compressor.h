#pragma once

#include <memory>
#include <string>
#include <string_view>

// Writes gzip and zstd. No I/O. An object belongs to one thread at a time.
namespace rollway::compression {

enum class Format { kNone, kGzip, kZstd };

// "", ".gz" or ".zst".
std::string_view suffix_of(Format format);
// For the Content-Encoding header: "", "gzip" or "zstd".
std::string_view coding_of(Format format);

// Compresses messages that are whole in memory, for speed before size. Each result is a complete gzip member
// or zstd frame, and several of them in a row are a valid file. Reuse it: it takes time to make.
class MessageCompressor {
 public:
  explicit MessageCompressor(Format format);

  std::string compress(std::string bytes);

 private:
  const Format format_;
  std::shared_ptr<void> context_;
};

// Compresses one stream of any length, for size before speed.
class StreamCompressor {
 public:
  static std::unique_ptr<StreamCompressor> make(Format format);

  StreamCompressor() = default;
  StreamCompressor(const StreamCompressor&) = delete;
  StreamCompressor& operator=(const StreamCompressor&) = delete;
  virtual ~StreamCompressor() = default;

  // Both append to `out`. Nothing may be written after finish().
  virtual void write(std::string_view bytes, std::string& out) = 0;
  virtual void finish(std::string& out) = 0;
};

}  // namespace rollway::compression
