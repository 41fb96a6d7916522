#include "node/sources/files/reading/fingerprint.h"

#include <algorithm>
#include <array>

#include "shared/base/hash.h"
#include "shared/base/units.h"

namespace rollway::sources::files {
namespace {

// Seeking in an archive means expanding it. Past this offset, only its head is compared.
constexpr uint64_t kMaxArchiveOffset = 16 * kMiB;

using Span = Fingerprint::Span;
using enum Fingerprint::Match;

Span span_of(uint64_t at, std::string_view bytes) { return {at, bytes.size(), checksum(bytes)}; }

bool is_out_of_reach(const OpenFile& handle, uint64_t offset) {
  return handle.is_compressed() && offset > kMaxArchiveOffset;
}

Fingerprint::Match compare_span(const Span& span, OpenFile& handle) {
  if (span.size == 0) return kSame;
  std::array<char, Fingerprint::kSpanSize> bytes;
  const size_t size = std::min<uint64_t>(span.size, bytes.size());
  if (handle.read(span.at, bytes.data(), size) < size) return kShorter;
  return checksum({bytes.data(), size}) == span.hash ? kSame : kOther;
}

// A span of text must not cover zeros that could be filled in later, since that would change its hash.
std::optional<ByteRange> first_gap(std::string_view bytes, uint64_t at, OpenFile& handle) {
  if (handle.text_unit() == 0) return std::nullopt;
  return find_gap(bytes, at, handle.text_unit(), handle.is_preallocated());
}

Span last_span(OpenFile& handle) {
  const uint64_t archived = handle.is_compressed() ? handle.length() : 0;
  const std::string whole = handle.read_end(Fingerprint::kSpanSize);
  const uint64_t length = handle.is_compressed() ? archived : handle.length();
  uint64_t at = length - std::min<uint64_t>(length, Fingerprint::kSpanSize);
  std::string_view bytes = whole;
  while (const std::optional<ByteRange> gap = first_gap(bytes, at, handle)) {
    bytes.remove_prefix(gap->to - at);
    at = gap->to;
  }
  return span_of(at, bytes);
}

}  // namespace

Fingerprint::Match Fingerprint::compare(OpenFile& handle) const {
  if (compare_span(head, handle) != kSame) return kOther;
  if (is_out_of_reach(handle, last.at)) return kSame;
  const Match match = compare_span(last, handle);
  return match == kShorter && handle.is_unfinished() ? kSame : match;
}

void Fingerprint::extend_head(OpenFile& handle) {
  if (head.size == kSpanSize || handle.length() == 0) return;
  uint64_t at = head.at;
  std::string bytes = handle.read(at, kSpanSize);
  if (bytes.starts_with('\0')) {
    at = handle.skip_zeros(at);
    bytes = handle.read(at, kSpanSize);
  }
  if (const std::optional<ByteRange> gap = first_gap(bytes, at, handle)) bytes.resize(gap->from - at);
  if (bytes.size() > head.size) head = span_of(at, bytes);
}

Fingerprint Fingerprint::extended(OpenFile& handle) const {
  Fingerprint fingerprint = *this;
  if (!handle.is_compressed()) fingerprint.last = last_span(handle);
  fingerprint.extend_head(handle);
  return fingerprint;
}

bool is_copy(OpenFile& copy, OpenFile& original) {
  Fingerprint fingerprint;
  fingerprint.extend_head(copy);
  if (fingerprint.head.size == 0 || fingerprint.compare(original) != kSame) return false;
  // Only the end of an archive tells its length.
  if (copy.is_compressed()) copy.read(kMaxArchiveOffset, 1);
  const uint64_t length = copy.length();
  if (is_out_of_reach(copy, length) || is_out_of_reach(original, length)) {
    // Two files may share a long banner, but hardly also what comes this far in.
    const uint64_t at = kMaxArchiveOffset - Fingerprint::kSpanSize;
    fingerprint.last = span_of(at, copy.read(at, Fingerprint::kSpanSize));
  } else {
    fingerprint.last = last_span(copy);
  }
  return fingerprint.last.size > 0 && compare_span(fingerprint.last, original) == kSame;
}

}  // namespace rollway::sources::files
