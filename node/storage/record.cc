#include "node/storage/record.h"

#include <fcntl.h>

#include <algorithm>

#include "shared/base/file_bytes.h"
#include "shared/base/hash.h"
#include "shared/wire/bytes.h"

namespace rollway::storage {
namespace {

constexpr std::string_view kMagic = "\xF7RWR";
constexpr uint32_t kVersion = 1;
constexpr size_t kCheckedSize = kRecordHeaderSize - sizeof(uint64_t);
constexpr size_t kReadAhead = 16 * kKiB;

// Seeded with the offset, so that a search after damage does not accept a record quoted inside an event.
uint64_t header_checksum(const char* header, uint64_t offset) {
  return checksum({header, kCheckedSize}, offset);
}

}  // namespace

void store_record_header(const Record& record, char* header) {
  std::copy(kMagic.begin(), kMagic.end(), header);
  wire::store_fixed(kVersion, header + 4);
  wire::store_fixed(record.sequence, header + 8);
  wire::store_fixed(record.events, header + 16);
  wire::store_fixed<uint32_t>(record.body.size(), header + 20);
  wire::store_fixed(checksum(record.body), header + 24);
  wire::store_fixed(header_checksum(header, record.offset), header + kCheckedSize);
}

RecordReader::RecordReader(const std::string& path, uint64_t offset)
    : size_(file_size(path)), offset_(offset) {
  if (size_ > 0) file_ = {open_file(path, O_RDONLY), path};
}

std::optional<Record> RecordReader::next() {
  while (offset_ + kRecordHeaderSize <= size_) {
    if (const std::optional<Record> record = parse_record()) {
      offset_ += kRecordHeaderSize + record->body.size();
      return record;
    }
    ++offset_;
    seek_magic();
  }
  offset_ = size_;
  return std::nullopt;
}

std::optional<Record> RecordReader::parse_record() {
  const std::string_view header = bytes_from(offset_, kRecordHeaderSize);
  if (header.size() < kRecordHeaderSize || !header.starts_with(kMagic)) return std::nullopt;
  wire::ByteReader fields(header.substr(kMagic.size()));
  const auto version = fields.fixed<uint32_t>();
  Record record{offset_, fields.fixed<uint64_t>(), fields.fixed<uint32_t>()};
  const auto size = fields.fixed<uint32_t>();
  const auto body_checksum = fields.fixed<uint64_t>();
  if (fields.fixed<uint64_t>() != header_checksum(header.data(), offset_)) return std::nullopt;
  if (version != kVersion) {
    throw NewerFormat(
        "{} has format {}, and this release reads format {}; run a newer release, or move its folder away",
        file_.path, version, kVersion);
  }
  if (record.sequence > kMaxSequence || offset_ + kRecordHeaderSize + size > size_) return std::nullopt;
  record.body = bytes_from(offset_ + kRecordHeaderSize, size).substr(0, size);
  if (checksum(record.body) != body_checksum) return std::nullopt;
  return record;
}

void RecordReader::seek_magic() {
  while (true) {
    const std::string_view bytes = bytes_from(offset_, kRecordHeaderSize);
    if (bytes.size() < kRecordHeaderSize) {
      offset_ = size_;
      return;
    }
    const size_t found = bytes.find(kMagic);
    offset_ += std::min(found, bytes.size() - (kMagic.size() - 1));
    if (found != std::string_view::npos) return;
  }
}

std::string_view RecordReader::bytes_from(uint64_t offset, size_t at_least) {
  if (offset < buffered_offset_ || offset + at_least > buffered_offset_ + buffered_.size()) {
    const size_t size = std::max(at_least, kReadAhead);
    if (buffer_.size() < size) buffer_.resize(size);
    buffered_ = {buffer_.data(), read_at(file_.fd, offset, buffer_.data(), size, file_.path)};
    buffered_offset_ = offset;
  }
  return buffered_.substr(offset - buffered_offset_);
}

}  // namespace rollway::storage
