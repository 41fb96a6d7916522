#include "node/sources/files/reading/zeros.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "shared/base/units.h"

namespace rollway::sources::files {
namespace {

constexpr size_t kPage = 4 * kKiB;
constexpr size_t kChunk = 64 * kKiB;
constexpr auto kNowhere = std::string_view::npos;

bool is_all_zeros(std::string_view bytes) {
  return bytes.empty() ||
         (bytes[0] == '\0' && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

// The offset past the last byte in `range` that is not zero. It reads backwards.
std::optional<uint64_t> end_of_text_in(const Fd& fd, ByteRange range, std::string_view path) {
  while (range.to > range.from) {
    const size_t size = std::min<uint64_t>(kChunk, range.to - range.from);
    range.to -= size;
    const std::string bytes = read_at(fd, range.to, size, path);
    if (!is_all_zeros(bytes)) return range.to + bytes.find_last_not_of('\0') + 1;
  }
  return std::nullopt;
}

// Bisects for a place where text is followed by a page of zeros. Nullopt if `range` begins with such a page.
std::optional<uint64_t> follow_text(const Fd& fd, ByteRange range, std::string_view path) {
  std::optional<uint64_t> end;
  for (uint64_t probe = range.from; range.from < range.to; probe = range.from + (range.to - range.from) / 2) {
    const uint64_t probe_end = std::min(probe + kPage, range.to);
    const std::optional<uint64_t> found = end_of_text_in(fd, {probe, probe_end}, path);
    if (found) end = range.from = *found;
    if (!found) range.to = probe;
    if (found && *found + kMinGap <= probe_end) break;
  }
  return end;
}

}  // namespace

std::optional<ByteRange> find_gap(std::string_view bytes, uint64_t offset, size_t unit, bool is_strict) {
  for (size_t at = bytes.find('\0'); at != kNowhere;) {
    const size_t end = std::min(bytes.find_first_not_of('\0', at), bytes.size());
    const ByteRange run{round_up(offset + at, unit), (offset + end) / unit * unit};
    const bool is_open_ended = end == bytes.size() || run.to % kPage == 0;
    if (run.to > run.from && (is_strict || is_open_ended || run.to - run.from >= kMinGap)) return run;
    at = bytes.find('\0', end);
  }
  return std::nullopt;
}

uint64_t skip_zeros(const Fd& fd, ByteRange range, std::string_view path) {
  for (ByteRange extent : extents_in(fd, range)) {
    for (; extent.from < extent.to; extent.from += kChunk) {
      const std::string bytes =
          read_at(fd, extent.from, std::min<uint64_t>(kChunk, extent.to - extent.from), path);
      if (!is_all_zeros(bytes)) return extent.from + bytes.find_first_not_of('\0');
    }
  }
  return range.to;
}

uint64_t TextEnd::find(const Fd& fd, uint64_t size, size_t unit, std::string_view path) {
  const uint64_t last_unit = size - std::min<uint64_t>(size, unit);
  if (size == 0 || end_of_text_in(fd, {last_unit, size}, path)) return end_ = size;
  if (end_ > size) end_ = 0;

  const std::optional<uint64_t> followed = follow_text(fd, {end_, size}, path);
  if (followed) end_ = *followed;
  // A writer that restarts after a crash continues after the zeros that it left. Finding that text means
  // reading all the zeros, so the search may take only 2% of the time.
  if (const Instant began = now(); needs_search_ && began >= search_not_before_) {
    const std::vector<ByteRange> extents = extents_in(fd, {end_, size});
    std::optional<uint64_t> found;
    for (auto extent = extents.rbegin(); extent != extents.rend() && !found; ++extent)
      found = end_of_text_in(fd, *extent, path);
    end_ = found.value_or(end_);
    needs_search_ = false;
    search_not_before_ = now() + 50 * (now() - began);
  }
  return end_ = std::min(round_up(end_, unit), size);
}

}  // namespace rollway::sources::files
