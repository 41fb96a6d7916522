#include "node/sources/files/reading/archive.h"

#include <algorithm>
#include <array>

#include "shared/base/error.h"
#include "shared/base/file_bytes.h"
#include "shared/base/units.h"

namespace rollway::sources::files {
namespace {

constexpr size_t kCachedHeadSize = 2 * kKiB;

uint64_t little_endian(std::string_view bytes) {
  uint64_t number = 0;
  for (size_t i = bytes.size(); i-- > 0;) number = number << 8 | static_cast<uint8_t>(bytes[i]);
  return number;
}

}  // namespace

Archive::Archive(const compression::Compression& compression, const Fd& fd, std::string path, uint64_t size)
    : compression_(compression), fd_(fd), path_(std::move(path)) {
  resize(size);
}

void Archive::resize(uint64_t size) {
  // One that has not grown was written over, or only touched.
  if (size <= size_) {
    rewind();
    start_.clear();
  }
  size_ = size;
  length_.reset();
  is_unfinished_ = false;
  constexpr uint64_t kMaxGzipRatio = 1032;
  claim_ = compression_.name == "gzip" && size > 4 ? little_endian(read_at(fd_, size - 4, 4, path_)) : 0;
  if (claim_ > size * kMaxGzipRatio) claim_ = 0;
}

std::optional<uint64_t> Archive::claimed_length() const {
  return claim_ != 0 && !is_unfinished_ ? std::optional(claim_) : std::nullopt;
}

uint64_t Archive::estimated_length() const {
  if (length_) return *length_;
  if (is_unfinished_) return expanded_ + 1;
  // What is left of the file expands to at least about its own size.
  const uint64_t rest = size_ - std::min(size_, stored_) + input_.size();
  return claim_ > expanded_ ? claim_ : expanded_ + std::max<uint64_t>(rest, 1);
}

void Archive::rewind() {
  decompressor_.reset();
  std::string().swap(buffer_);
  input_ = {};
  stored_ = expanded_ = 0;
}

void Archive::fill_input() {
  if (!input_.empty()) return;
  buffer_ = read_at(fd_, stored_, std::min<uint64_t>(16 * kKiB, size_ - std::min(size_, stored_)), path_);
  input_ = buffer_;
  stored_ += input_.size();
}

// The decompressor would notice too, but only after it had given the first file.
void Archive::check_zip_has_one_file() const {
  constexpr size_t kEndSize = 22;
  if (compression_.name != "zip" || size_ < kEndSize) return;
  const std::string end = read_at(fd_, size_ - kEndSize, kEndSize, path_);
  if (end.size() == kEndSize && end.starts_with("PK\x05\x06") && little_endian(end.substr(10, 2)) > 1)
    throw Error("{} is a zip of several files, which cannot be read; unpack it, or exclude it", path_);
}

size_t Archive::expand(char* out, size_t size) {
  if (stored_ == 0) check_zip_has_one_file();
  std::span<char> output(out, size);
  bool has_ended = false;
  while (!output.empty() && !has_ended) {
    fill_input();
    if (!decompressor_) {
      has_ended = input_.empty();
      // Streams may be padded with zeros.
      const bool is_first = stored_ == input_.size();
      if (!is_first) input_.remove_prefix(std::min(input_.find_first_not_of('\0'), input_.size()));
      if (input_.empty()) continue;
      decompressor_ = compression_.open();
    }
    const size_t before = input_.size() + output.size();
    try {
      if (decompressor_->expand(input_, output)) decompressor_.reset();
    } catch (const Error& error) {
      rewind();
      throw Error("{} is damaged {}: {}", path_, compression_.name, error.what());
    }
    has_ended = decompressor_ && input_.size() + output.size() == before;
  }
  const size_t count = size - output.size();
  if (expanded_ == start_.size()) start_.append(out, std::min(count, kCachedHeadSize - start_.size()));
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
  std::array<char, 32 * kKiB> passed;
  for (int round = 0; round < 32 && expanded_ < offset; ++round) {
    const size_t size = std::min<uint64_t>(passed.size(), offset - expanded_);
    if (expand(passed.data(), size) < size) return true;
  }
  return expanded_ == offset;
}

size_t Archive::read(uint64_t offset, char* out, size_t size) {
  if (offset + size <= start_.size() || (offset <= start_.size() && length_ == start_.size()))
    return start_.copy(out, size, offset);
  while (!seek_towards(offset)) {
  }
  return expanded_ == offset ? expand(out, size) : 0;
}

}  // namespace rollway::sources::files
