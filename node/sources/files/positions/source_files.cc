#include "node/sources/files/positions/source_files.h"

#include <limits>

#include "shared/log/log.h"

namespace rollway::sources::files {
namespace {

// How much the first `size` bytes of an archive expand to.
uint64_t expanded_length(const OpenFile& handle, uint64_t size, const std::string& path) {
  Archive start(handle.archive()->format(), handle.fd(), path, size);
  while (!start.seek_towards(std::numeric_limits<uint64_t>::max())) {
  }
  return start.length().value_or(start.estimated_length() - 1);
}

// The length of `file` in an archive that was made of it, or that has changed. If that is not certain, the
// result lies past the read offset, so that the archive is read to its end.
uint64_t length_in_archive(const TrackedFile& file, const OpenFile& seen) {
  const Archive& archive = *seen.archive();
  if (archive.length()) return *archive.length();
  const bool is_its_archive = !seen.stat().is_same_inode(file.stat) && file.length > 0;
  const bool has_same_time = file.is_stable && seen.stat().modified == file.stat.modified;
  if (is_its_archive && (file.is_final || has_same_time || archive.claimed_length() == file.length))
    return file.length;
  return std::max({archive.estimated_length(), file.length, file.read_offset() + 1});
}

}  // namespace

bool TrackedFile::refresh() {
  if (reads_copy) return true;
  // An incomplete archive that has stayed open is trusted, since a comparison would expand it again.
  const bool was_unfinished = handle->is_unfinished();
  handle->restat();
  const bool is_archive = handle->is_compressed();
  if (handle->stat() == stat && (is_archive || length >= stat.size || handle->length() <= length))
    return true;
  // Take the new fingerprint first. If the old one still matches afterwards, both are of the same file.
  const Fingerprint next = fingerprint.extended(*handle);
  if (is_archive ? handle->stat().size < stat.size : handle->length() < length) {
    path_change = PathChange::kRemoved;
    return false;
  }

  const bool is_trusted = was_unfinished && is_archive && fingerprint.head.size == Fingerprint::kSpanSize;
  if (!is_trusted && fingerprint.compare(*handle) != Fingerprint::Match::kSame) return false;
  update_from(*handle, next);
  return true;
}

void TrackedFile::update_from(OpenFile& seen, const Fingerprint& seen_fingerprint) {
  if (skip == Skip::kOldArchive && seen.is_compressed() && seen.stat().is_same_inode(stat) &&
      seen.stat().size > stat.size) {
    length = expanded_length(seen, stat.size, path);
    committed = emitted = {length};
    skip = Skip::kNone;
  }
  length = seen.is_compressed() ? length_in_archive(*this, seen) : seen.length();
  if (skip != Skip::kNone) committed = emitted = {length};
  fingerprint = seen_fingerprint;
  if (first_seen == 0 && fingerprint.head.size > 0) first_seen = epoch_nanos();
  stat = seen.stat();
  is_unsaved = true;
  is_stable = is_final = false;
  run.last_growth = now();
  run.is_stalled = run.is_checked = false;
}

void TrackedFile::set_handle(std::shared_ptr<OpenFile> opened) {
  handle = std::move(opened);
  reads_copy = false;
  // Free the decompressor's memory until the file's turn.
  if (handle && handle->is_compressed()) handle->archive()->rewind();
}

void TrackedFile::mark_missing() {
  missing_since = epoch_nanos();
  is_unsaved = true;
}

void TrackedFile::advance(const deserializers::Checkpoint& checkpoint, AckFlag ack) {
  if (!ack && checkpoint == emitted) return;
  emitted = checkpoint;
  if (ack || in_flight.empty()) return in_flight.push(checkpoint, std::move(ack));
  in_flight.back() = checkpoint;
}

void TrackedFile::commit_acknowledged() {
  for (Gap& gap : gaps) {
    if (gap.from == gap.read_to || !std::ranges::all_of(gap.acks, [](const AckFlag& one) { return *one; }))
      continue;
    gap.from = gap.read_to;
    gap.acks.clear();
    is_unsaved = true;
  }
  if (std::erase_if(gaps, [](const Gap& gap) { return gap.from >= gap.to; }) > 0) is_unsaved = true;

  in_flight.pop_acknowledged([this](const deserializers::Checkpoint& checkpoint) {
    committed = checkpoint;
    is_unsaved = true;
  });
}

bool TrackedFile::has_unread() const {
  if (run.reader && run.reader->has_backlog()) return true;
  return lag() > 0 && is_reachable() && !run.is_stalled && !run.is_carried_over;
}

bool TrackedFile::is_acknowledged() const {
  return in_flight.empty() && (run.is_damaged || (lag() == 0 && !holds_records() && !run.is_carried_over));
}

bool TrackedFile::is_padded() const {
  if (length >= stat.size || skip != Skip::kNone || reads_copy) return false;
  return handle ? !handle->is_compressed() : !is_missing() && !compression::has_archive_suffix(path);
}

void SourceFiles::forget(TrackedFile& file) {
  if (!std::exchange(file.is_forgotten, true)) forgotten.push_back(file.number);
}

void SourceFiles::record_loss(const std::string& path, uint64_t bytes) {
  constexpr size_t kMaxLosses = 10;
  warn(fmt::format("{} bytes of {} are lost: the file was deleted or truncated before they were read", bytes,
                   path));
  lost_bytes += bytes;
  if (losses.size() == kMaxLosses) losses.erase(losses.begin());
  losses.push_back({path, static_cast<int64_t>(bytes)});
}

void SourceFiles::warn(std::string_view message) const { log::warning("{}/{}: {}", topology, name, message); }

void SourceFiles::sweep() {
  std::erase_if(files, [](const auto& file) { return file->is_forgotten; });
}

}  // namespace rollway::sources::files
