#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "node/storage/disk.h"

// The checksummed frame that every file of a queue consists of: see schemas/segments.md.
namespace rollway::storage {

constexpr size_t kRecordHeaderSize = 40;
// No real queue counts this far, and below it no sum overflows.
constexpr uint64_t kMaxSequence = uint64_t{1} << 62;

struct Record {
  uint64_t offset = 0;    // in its file
  uint64_t sequence = 0;  // of its first event
  uint32_t events = 0;
  std::string_view body;
};

// Fills in the kRecordHeaderSize bytes at `header`.
void store_record_header(const Record& record, char* header);

// Finds a file's intact records, and skips the bytes between them. A missing file has none.
class RecordReader {
 public:
  RecordReader(const std::string& path, uint64_t offset);

  // The body lasts until the next call. Throws Error if the file cannot be read, or has a newer format.
  std::optional<Record> next();

  // Just past the last record found, or the file's size once there are no more.
  uint64_t offset() const { return offset_; }

 private:
  std::optional<Record> parse_record();
  void seek_magic();
  std::string_view bytes_from(uint64_t offset, size_t at_least);

  DiskFile file_;
  uint64_t size_;
  uint64_t offset_;
  std::string buffer_;
  std::string_view buffered_;
  uint64_t buffered_offset_ = 0;
};

}  // namespace rollway::storage
