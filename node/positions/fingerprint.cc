#include "node/positions/fingerprint.h"

#include <algorithm>
#include <array>

#include "shared/base/hash.h"
#include "shared/base/units.h"

namespace rollway {
namespace {

// Gzip can only be read from its start, so further in than this its head has to speak for it.
constexpr uint64_t kFarthestInGzip = 16 * kMiB;

bool is_out_of_reach(const Content& content, uint64_t offset) {
  return content.is_compressed() && offset > kFarthestInGzip;
}

Fingerprint::Likeness compare_span(const Fingerprint::Span& span, Content& content) {
  using enum Fingerprint::Likeness;
  if (span.size == 0) return kSame;
  std::array<char, Fingerprint::kSpanSize> bytes;
  const size_t size = std::min<uint64_t>(span.size, bytes.size());
  if (content.read(span.at, bytes.data(), size) < size) return kShorter;
  return checksum({bytes.data(), size}) == span.hash ? kSame : kOther;
}

Fingerprint::Span last_span(Content& content) {
  const uint64_t size = std::min<uint64_t>(content.length(), Fingerprint::kSpanSize);
  const uint64_t at = content.length() - size;
  return Fingerprint::Span::of(at, content.read(at, size));
}

}  // namespace

Fingerprint::Span Fingerprint::Span::of(uint64_t at, std::string_view bytes) {
  return {at, bytes.size(), checksum(bytes)};
}

Fingerprint::Likeness Fingerprint::compare(Content& content) const {
  if (compare_span(head, content) != Likeness::kSame) return Likeness::kOther;
  if (is_out_of_reach(content, last.at)) return Likeness::kSame;
  const Likeness likeness = compare_span(last, content);
  return likeness == Likeness::kShorter && content.is_unfinished() ? Likeness::kSame : likeness;
}

void Fingerprint::extend_head(Content& content) {
  if (head.size == kSpanSize) return;
  constexpr int kMostRounds = 512;
  for (int round = 0; round < kMostRounds; ++round) {
    const std::string bytes = content.read(head.at, kSpanSize);
    const size_t zeros = std::min(bytes.find_first_not_of('\0'), bytes.size());
    if (zeros == 0) {
      if (bytes.size() > head.size) head = Span::of(head.at, bytes);
      return;
    }
    head = {content.skip_hole(head.at + zeros)};
  }
}

Fingerprint Fingerprint::extended(Content& content) const {
  Fingerprint print = *this;
  print.extend_head(content);
  if (!content.is_compressed()) print.last = last_span(content);
  return print;
}

bool is_copy(Content& copy, Content& original) {
  Fingerprint print;
  print.extend_head(copy);
  if (print.head.size == 0 || print.compare(original) != Fingerprint::Likeness::kSame) return false;
  const uint64_t length = copy.length();
  if (is_out_of_reach(copy, length) || is_out_of_reach(original, length)) return length == original.length();
  print.last = last_span(copy);
  return print.last.size > 0 && compare_span(print.last, original) == Fingerprint::Likeness::kSame;
}

}  // namespace rollway
