#include "node/positions/trail.h"

#include <algorithm>

#include "shared/base/log.h"

namespace rollway {

bool TrackedFile::refresh() {
  // Gzip that stopped short and has been open since is trusted, for a comparison would expand it again.
  const bool is_trusted = content->is_unfinished() && print.head.size == Fingerprint::kSpanSize;
  content->restat();
  if (content->stamp() == stamp) return true;
  if (content->stamp().size < stamp.size) return false;
  // The new print is taken first, so that the old one vouches for it.
  const Fingerprint next = print.extended(*content);

  if (!is_trusted && print.compare(*content) != Fingerprint::Likeness::kSame) return false;
  absorb(*content, next);
  return true;
}

void TrackedFile::absorb(const Content& seen, const Fingerprint& seen_print) {
  print = seen_print;
  if (born == 0 && print.head.size > 0) born = epoch_nanos();
  stamp = seen.stamp();
  length = seen.length();
  is_unsaved = true;
  run.last_growth = now();
  run.is_stalled = false;
}

void TrackedFile::mark_missing() {
  missing_since = epoch_nanos();
  is_unsaved = true;
}

void TrackedFile::advance(const Bookmark& bookmark, Receipt receipt) {
  if (!receipt && bookmark == emitted) return;
  emitted = bookmark;
  if (!receipt && !flights.empty()) {
    flights.back().bookmark = bookmark;
  } else {
    flights.push_back({bookmark, std::move(receipt)});
  }
}

void TrackedFile::settle() {
  const auto first_unsafe = std::find_if(flights.begin(), flights.end(), [](const Flight& flight) {
    return flight.receipt && !*flight.receipt;
  });
  if (first_unsafe == flights.begin()) return;
  committed = std::prev(first_unsafe)->bookmark;
  flights.erase(flights.begin(), first_unsafe);
  is_unsaved = true;
}

bool TrackedFile::has_unread() const {
  if (run.reader && run.reader->has_backlog()) return true;
  return lag() > 0 && is_reachable() && !run.is_stalled && !run.is_donor;
}

void Trail::forget(TrackedFile& file) {
  if (!std::exchange(file.is_forgotten, true)) forgotten.push_back(file.number);
}

void Trail::record_loss(const std::string& path, uint64_t bytes) {
  constexpr size_t kMostLosses = 10;
  log::warning("{}/{}: {} bytes of {} are lost: the file was deleted or truncated before they were read",
               topology, source, bytes, path);
  lost_bytes += bytes;
  if (losses.size() == kMostLosses) losses.erase(losses.begin());
  losses.push_back({path, bytes});
}

void Trail::sweep() {
  std::erase_if(files, [](const auto& file) { return file->is_forgotten; });
}

}  // namespace rollway
