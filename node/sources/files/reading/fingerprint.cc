#include "node/sources/files/reading/fingerprint.h"

#include <algorithm>
#include <array>

#include "shared/base/hash.h"
#include "shared/base/units.h"

namespace rollway::sources::files {
namespace {

// An archive can only be read from its start, so further in than this its head has to speak for it.
constexpr uint64_t kFarthestInArchive = 16 * kMiB;

bool is_out_of_reach(const OpenFile& content, uint64_t offset) {
  return content.is_compressed() && offset > kFarthestInArchive;
}

Fingerprint::Likeness compare_span(const Fingerprint::Span& span, OpenFile& content) {
  using enum Fingerprint::Likeness;
  if (span.size == 0) return kSame;
  std::array<char, Fingerprint::kSpanSize> bytes;
  const size_t size = std::min<uint64_t>(span.size, bytes.size());
  if (content.read(span.at, bytes.data(), size) < size) return kShorter;
  return checksum({bytes.data(), size}) == span.hash ? kSame : kOther;
}

// A span of text holds no zeros that could be filled in later, for that would make it another file.
std::optional<ByteRange> first_gap(std::string_view bytes, uint64_t at, OpenFile& content) {
  if (content.text_unit() == 0) return std::nullopt;
  return find_gap(bytes, at, content.text_unit(), content.is_preallocated());
}

Fingerprint::Span last_span(OpenFile& content) {
  const uint64_t archived = content.is_compressed() ? content.length() : 0;
  const std::string whole = content.read_end(Fingerprint::kSpanSize);
  const uint64_t length = content.is_compressed() ? archived : content.length();
  uint64_t at = length - std::min<uint64_t>(length, Fingerprint::kSpanSize);
  std::string_view bytes = whole;
  while (const std::optional<ByteRange> gap = first_gap(bytes, at, content)) {
    bytes.remove_prefix(gap->to - at);
    at = gap->to;
  }
  return Fingerprint::Span::of(at, bytes);
}

}  // namespace

Fingerprint::Span Fingerprint::Span::of(uint64_t at, std::string_view bytes) {
  return {at, bytes.size(), checksum(bytes)};
}

Fingerprint::Likeness Fingerprint::compare(OpenFile& content) const {
  if (compare_span(head, content) != Likeness::kSame) return Likeness::kOther;
  if (is_out_of_reach(content, last.at)) return Likeness::kSame;
  const Likeness likeness = compare_span(last, content);
  return likeness == Likeness::kShorter && content.is_unfinished() ? Likeness::kSame : likeness;
}

void Fingerprint::extend_head(OpenFile& content) {
  if (head.size == kSpanSize || content.length() == 0) return;
  uint64_t at = head.at;
  std::string bytes = content.read(at, kSpanSize);
  if (bytes.starts_with('\0')) {
    at = content.skip_zeros(at);
    bytes = content.read(at, kSpanSize);
  }
  if (const std::optional<ByteRange> gap = first_gap(bytes, at, content)) bytes.resize(gap->from - at);
  if (bytes.size() > head.size) head = Span::of(at, bytes);
}

Fingerprint Fingerprint::extended(OpenFile& content) const {
  Fingerprint print = *this;
  if (!content.is_compressed()) print.last = last_span(content);
  print.extend_head(content);
  return print;
}

bool is_copy(OpenFile& copy, OpenFile& original) {
  Fingerprint print;
  print.extend_head(copy);
  if (print.head.size == 0 || print.compare(original) != Fingerprint::Likeness::kSame) return false;
  // Only the end of an archive tells its length.
  if (copy.is_compressed()) copy.read(kFarthestInArchive, 1);
  const uint64_t length = copy.length();
  if (is_out_of_reach(copy, length) || is_out_of_reach(original, length)) {
    // Two files may share a long banner, but hardly also what comes this far in.
    const uint64_t at = kFarthestInArchive - Fingerprint::kSpanSize;
    print.last = Fingerprint::Span::of(at, copy.read(at, Fingerprint::kSpanSize));
  } else {
    print.last = last_span(copy);
  }
  return print.last.size > 0 && compare_span(print.last, original) == Fingerprint::Likeness::kSame;
}

}  // namespace rollway::sources::files
