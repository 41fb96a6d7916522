#include "node/sources/files/positions/source_files.h"

#include <algorithm>
#include <limits>

#include "shared/log/log.h"

namespace rollway::sources::files {
namespace {

// How much the first `size` bytes of an archive expand to.
uint64_t expanded_length(const OpenFile& content, uint64_t size, const std::string& path) {
  Archive start(content.archive()->compression(), content.fd(), path, size);
  while (!start.approach(std::numeric_limits<uint64_t>::max())) {
  }
  return start.length().value_or(start.estimated_length() - 1);
}

// The length of `file` in an archive that was made of it, or that has changed. Unless that is certain, it is
// past what was read, so that the archive is expanded to its end.
uint64_t length_in_archive(const TrackedFile& file, const OpenFile& seen) {
  const Archive& archive = *seen.archive();
  if (archive.length()) return *archive.length();
  const bool is_made_of_it = !seen.stamp().is_same_inode(file.stamp) && file.length > 0;
  const bool has_its_time = file.is_at_rest && seen.stamp().modified == file.stamp.modified;
  if (is_made_of_it && (file.is_final || has_its_time || archive.claimed_length() == file.length))
    return file.length;
  return std::max({archive.estimated_length(), file.length, file.read_offset() + 1});
}

}  // namespace

bool TrackedFile::refresh() {
  if (reads_copy) return true;
  // An archive that stopped short and has been open since is trusted, for a comparison would expand it again.
  const bool was_unfinished = content->is_unfinished();
  content->restat();
  const bool is_archive = content->is_compressed();
  if (content->stamp() == stamp && (is_archive || length >= stamp.size || content->length() <= length))
    return true;
  // The new print is taken first, so that the old one vouches for it.
  const Fingerprint next = print.extended(*content);
  if (is_archive ? content->stamp().size < stamp.size : content->length() < length) {
    fate = Fate::kRemoved;
    return false;
  }

  const bool is_trusted = was_unfinished && is_archive && print.head.size == Fingerprint::kSpanSize;
  if (!is_trusted && print.compare(*content) != Fingerprint::Likeness::kSame) return false;
  absorb(*content, next);
  return true;
}

void TrackedFile::absorb(OpenFile& seen, const Fingerprint& seen_print) {
  if (skip == Skip::kOldArchive && seen.is_compressed() && seen.stamp().is_same_inode(stamp) &&
      seen.stamp().size > stamp.size) {
    length = expanded_length(seen, stamp.size, path);
    committed = emitted = {length};
    skip = Skip::kNone;
  }
  length = seen.is_compressed() ? length_in_archive(*this, seen) : seen.length();
  if (skip != Skip::kNone) committed = emitted = {length};
  print = seen_print;
  if (born == 0 && print.head.size > 0) born = epoch_nanos();
  stamp = seen.stamp();
  is_unsaved = true;
  is_at_rest = is_final = false;
  run.last_growth = now();
  run.is_stalled = run.has_had_turn = false;
}

void TrackedFile::keep(std::shared_ptr<OpenFile> opened) {
  content = std::move(opened);
  reads_copy = false;
  // Its turn may be long in coming.
  if (content && content->is_compressed()) content->archive()->rewind();
}

void TrackedFile::mark_missing() {
  missing_since = epoch_nanos();
  is_unsaved = true;
}

void TrackedFile::advance(const deserializers::Checkpoint& checkpoint, Receipt receipt) {
  if (!receipt && checkpoint == emitted) return;
  emitted = checkpoint;
  if (!receipt && !flights.empty()) {
    flights.back().checkpoint = checkpoint;
  } else {
    flights.push_back({checkpoint, std::move(receipt)});
  }
}

void TrackedFile::settle() {
  for (Gap& gap : gaps) {
    if (gap.from == gap.read_to ||
        !std::ranges::all_of(gap.receipts, [](const Receipt& one) { return *one; }))
      continue;
    gap.from = gap.read_to;
    gap.receipts.clear();
    is_unsaved = true;
  }
  if (std::erase_if(gaps, [](const Gap& gap) { return gap.from >= gap.to; }) > 0) is_unsaved = true;

  const auto first_unsafe = std::find_if(flights.begin(), flights.end(), [](const Flight& flight) {
    return flight.receipt && !*flight.receipt;
  });
  if (first_unsafe == flights.begin()) return;
  committed = std::prev(first_unsafe)->checkpoint;
  flights.erase(flights.begin(), first_unsafe);
  is_unsaved = true;
}

bool TrackedFile::has_unread() const {
  if (run.reader && run.reader->has_backlog()) return true;
  return lag() > 0 && is_reachable() && !run.is_stalled && !run.is_donor;
}

bool TrackedFile::is_acknowledged() const {
  return flights.empty() && (run.is_damaged || (lag() == 0 && !holds_records() && !run.is_donor));
}

bool TrackedFile::is_padded() const {
  if (length >= stamp.size || skip != Skip::kNone || reads_copy) return false;
  return content ? !content->is_compressed()
                 : missing_since == 0 && compression::compression_by_name(path) == nullptr;
}

void SourceFiles::forget(TrackedFile& file) {
  if (!std::exchange(file.is_forgotten, true)) forgotten.push_back(file.number);
}

void SourceFiles::record_loss(const std::string& path, uint64_t bytes) {
  constexpr size_t kMaxLosses = 10;
  log::warning("{}/{}: {} bytes of {} are lost: the file was deleted or truncated before they were read",
               topology, source, bytes, path);
  lost_bytes += bytes;
  if (losses.size() == kMaxLosses) losses.erase(losses.begin());
  losses.push_back({path, bytes});
}

void SourceFiles::record_vanished(TrackedFile& file) {
  log::warning("{}/{}: {}", topology, source, describe_vanished(file));
  file.has_vanished = file.is_unsaved = true;
  ++vanished_files;
}

std::string describe_vanished(const TrackedFile& file) {
  return fmt::format(
      "{} was removed or truncated while it was not watched, and no rotation of it was found, so its last "
      "lines "
      "may be lost; if it was moved to another folder, name that in rotated_paths",
      file.path);
}

void SourceFiles::sweep() {
  std::erase_if(files, [](const auto& file) { return file->is_forgotten; });
}

}  // namespace rollway::sources::files
