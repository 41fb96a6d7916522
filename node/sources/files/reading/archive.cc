#include "node/sources/files/reading/archive.h"

#include <algorithm>
#include <array>
#include <span>

#include "shared/base/file_bytes.h"
#include "shared/base/units.h"
#include "shared/wire/bytes.h"

namespace rollway::sources::files {

Archive::Archive(const compression::ArchiveFormat& format, const Fd& fd, std::string path, uint64_t size)
    : format_(format), fd_(fd), path_(std::move(path)) {
  resize(size);
}

void Archive::resize(uint64_t size) {
  // If it has not grown, it was overwritten or only touched.
  if (size <= size_) {
    rewind();
    head_.clear();
  }
  size_ = size;
  length_.reset();
  is_unfinished_ = false;
  constexpr uint64_t kMaxGzipRatio = 1032;
  const std::string end = format_.name == "gzip" && size > 4 ? read_at(fd_, size - 4, 4, path_) : "";
  claimed_length_ = end.size() == 4 ? wire::ByteReader(end).fixed<uint32_t>() : 0;
  if (claimed_length_ > size * kMaxGzipRatio) claimed_length_ = 0;
}

std::optional<uint64_t> Archive::claimed_length() const {
  return claimed_length_ != 0 && !is_unfinished_ ? std::optional(claimed_length_) : std::nullopt;
}

uint64_t Archive::estimated_length() const {
  if (length_) return *length_;
  if (is_unfinished_) return expanded_ + 1;
  // What is left of the file expands to at least about its own size.
  const uint64_t rest = size_ - std::min(size_, stored_) + input_.size();
  return claimed_length_ > expanded_ ? claimed_length_ : expanded_ + std::max<uint64_t>(rest, 1);
}

void Archive::rewind() {
  decompressor_.reset();
  std::string().swap(buffer_);
  input_ = {};
  stored_ = expanded_ = 0;
}

// The decompressor would notice too, but only after the lines of the first file were emitted.
void Archive::check_zip_has_one_file() const {
  constexpr size_t kEndSize = 22;
  if (format_.name != "zip" || size_ < kEndSize) return;
  const std::string end = read_at(fd_, size_ - kEndSize, kEndSize, path_);
  if (end.size() == kEndSize && end.starts_with("PK\x05\x06") &&
      wire::ByteReader(std::string_view(end).substr(10)).fixed<uint16_t>() > 1)
    throw Error("{} is a zip of several files, which cannot be read; unpack it, or exclude it", path_);
}

size_t Archive::expand(char* out, size_t size) {
  if (stored_ == 0) check_zip_has_one_file();
  std::span<char> output(out, size);
  bool has_ended = false;
  while (!output.empty() && !has_ended) {
    if (input_.empty()) {
      buffer_ = read_at(fd_, stored_, std::min<uint64_t>(16 * kKiB, size_ - std::min(size_, stored_)), path_);
      input_ = buffer_;
      stored_ += input_.size();
    }
    if (!decompressor_) {
      has_ended = input_.empty();
      // Streams may be padded with zeros.
      const bool is_first = stored_ == input_.size();
      if (!is_first) input_.remove_prefix(std::min(input_.find_first_not_of('\0'), input_.size()));
      if (input_.empty()) continue;
      decompressor_ = compression::Decompressor::make(*format_.algorithm);
    }
    const size_t before = input_.size() + output.size();
    try {
      if (decompressor_->expand(input_, output)) decompressor_.reset();
    } catch (const Error& error) {
      rewind();
      throw Error("{} is damaged {}: {}", path_, format_.name, error.what());
    }
    has_ended = decompressor_ && input_.size() + output.size() == before;
  }
  const size_t count = size - output.size();
  constexpr size_t kCachedHeadSize = 2 * kKiB;
  if (expanded_ == head_.size()) head_.append(out, std::min(count, kCachedHeadSize - head_.size()));
  expanded_ += count;
  is_unfinished_ = has_ended && decompressor_;
  if (has_ended && !decompressor_) {
    length_ = expanded_;
    std::string().swap(buffer_);
    input_ = {};
  }
  return count;
}

bool Archive::seek_towards(uint64_t offset) {
  if (offset < expanded_) rewind();
  std::array<char, 32 * kKiB> discarded;
  for (int round = 0; round < 32 && expanded_ < offset; ++round) {
    const size_t size = std::min<uint64_t>(discarded.size(), offset - expanded_);
    if (expand(discarded.data(), size) < size) return true;
  }
  return expanded_ == offset;
}

size_t Archive::read(uint64_t offset, char* out, size_t size) {
  if (offset + size <= head_.size() || (offset <= head_.size() && length_ == head_.size()))
    return head_.copy(out, size, offset);
  while (!seek_towards(offset)) {
  }
  return expanded_ == offset ? expand(out, size) : 0;
}

}  // namespace rollway::sources::files
