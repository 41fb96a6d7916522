#include "node/sinks/file/members.h"

#include <algorithm>

#include "shared/base/file_bytes.h"
#include "shared/base/units.h"

namespace rollway::sinks::file {
namespace {

using compression::ArchiveFormat;
using compression::Decompressor;
using compression::Format;

// More than what is appended between two syncs takes when it is compressed.
constexpr uint64_t kCheckedSize = 2 * kMiB;
constexpr size_t kPieceSize = 64 * kKiB;
// Magic bytes also occur by chance, and in events.
constexpr int kMaxFalseStarts = 16;

// Expands members from `start` until one is damaged or cut short, or the file ends.
WholePart expand_from(const storage::DiskFile& file, uint64_t start, uint64_t size,
                      const ArchiveFormat& format) {
  WholePart whole{start};
  std::string stored;
  std::string_view input;
  std::string text(kPieceSize, '\0');
  std::unique_ptr<Decompressor> member;
  char last = '\n';
  for (uint64_t offset = start; whole.size < size;) {
    if (input.empty()) {
      stored = read_at(file.fd, offset, std::min(kPieceSize, size - offset), file.path);
      input = stored;
      offset += stored.size();
    }
    if (!member) member = Decompressor::make(*format.algorithm);
    std::span<char> room(text);
    const size_t before = input.size() + room.size();
    bool has_ended = false;
    try {
      has_ended = member->expand(input, room);
    } catch (const Error&) {
      break;
    }
    if (room.size() < text.size()) last = text[text.size() - room.size() - 1];
    if (has_ended) {
      whole = {offset - input.size(), last == '\n'};
      member.reset();
    } else if (input.size() + room.size() == before) {
      break;
    }
  }
  return whole;
}

}  // namespace

std::string make_member(std::string text, Format format) {
  if (format == Format::kNone) return text;
  std::string member;
  const auto compressor = compression::StreamCompressor::make(format);
  compressor->write(text, member);
  compressor->finish(member);
  return member;
}

uint64_t max_text_size(uint64_t size, Format format) {
  // Both formats store what they cannot shrink, with a header, a trailer and a few bytes for each block.
  const uint64_t overhead = format == Format::kNone ? 0 : 32 + size / 1024;
  return size - std::min(size, overhead);
}

WholePart find_whole_members(const storage::DiskFile& file, uint64_t size, const ArchiveFormat& format) {
  if (size > kCheckedSize) {
    const uint64_t from = size - kCheckedSize;
    const std::string end = read_at(file.fd, from, kCheckedSize, file.path);
    size_t at = end.find(format.magic);
    for (int tries = 0; at != std::string::npos && tries < kMaxFalseStarts; ++tries) {
      const WholePart whole = expand_from(file, from + at, size, format);
      if (whole.size == size) return whole;
      // Only a reading from the start can tell for certain where to cut.
      if (whole.size > from + at) break;
      at = end.find(format.magic, at + 1);
    }
  }
  return expand_from(file, 0, size, format);
}

}  // namespace rollway::sinks::file
