#include <algorithm>
#include <cerrno>

#include "node/sources/files/feedback.h"
#include "node/sources/files/file_tailer.h"
#include "node/sources/files/gaps.h"
#include "shared/base/hash.h"
#include "shared/deserializers/encoding.h"
#include "shared/log/log.h"

namespace rollway::sources::files {
namespace {

constexpr size_t kMaxReadSize = 256 * kKiB;
// Very short lines make events that outweigh their bytes.
constexpr size_t kMaxEvents = 4096;
constexpr Millis kGapPoll = 50ms;

// Moves on the time before which nothing more may be read. Time that went unused counts only briefly.
void pace(Instant& not_before, uint64_t bytes, uint64_t per_second) {
  if (per_second == 0) return;
  not_before =
      std::max(not_before, now() - 20ms) + std::chrono::nanoseconds(bytes * 1'000'000'000 / per_second);
}

// The same if the file is found again after a crash that kept it out of the journal, and different for
// each truncation of it.
uint64_t origin_of(const TrackedFile& file, std::string_view bytes, const std::string& node) {
  const uint64_t rotations = file.run.older != nullptr ? file.run.older->generation : 0;
  const uint64_t place = checksum(fmt::format("{} {} {}", node, file.stat.inode, rotations));
  return checksum(bytes.substr(0, std::min<size_t>(bytes.find('\n'), 64)), place) | 1;
}

}  // namespace

size_t FileTailer::take_turn(TrackedFile& file) {
  if (file.run.is_carried_over) return 0;
  const bool was_reachable = file.is_reachable();
  // The scan that this asks for finds out where it went, before anything that it holds is given up on.
  if (!look(file) && was_reachable && !file.is_reachable()) return 0;

  if (!file.gaps.empty() && read_gaps(file)) {
    enqueue(file);
    return kMaxReadSize;
  }
  file.run.is_checked = true;

  size_t bytes = 0;
  if (file.has_unread()) {
    if (waits_for_older(file) || waits_for_decompressor(file)) return 0;
    if ((file_rate_limit_ != 0 || file.run.gap_wait) && now() < file.run.not_before) {
      wake_at(file, file.run.not_before);
      return 0;
    }
    try {
      bytes = read_batch(file);
    } catch (const Error& error) {
      file.run.is_damaged = error.code() == 0;
      set_trouble(file, error.what());
      if (file.missing_since == 0 || file.reads_copy) file.set_handle(nullptr);
    }
    if (was_reachable && !file.is_reachable()) return bytes;
    pace(not_before_, bytes, rate_limit_);
    pace(file.run.not_before, bytes, file_rate_limit_);
  }

  if (file.has_unread()) {
    // An archive cannot be closed half-way, so with no descriptors to spare it keeps its turn.
    const bool is_pinned =
        file.handle && file.handle->is_compressed() && positions_.is_short_of_descriptors();
    if ((is_sequential() || is_pinned) && !file.run.gap_wait && !std::exchange(file.run.is_queued, true))
      queue_.push_front(&file);
    enqueue(file);
  } else {
    // The youngest file may be waiting for this one, also across others that are empty.
    bool has_successor = false;
    for (TrackedFile* younger = file.run.younger; younger != nullptr; younger = younger->run.younger) {
      if (younger->read_offset() > 0 || !younger->has_unread()) continue;
      enqueue(*younger);
      has_successor = younger->is_reachable();
      break;
    }
    if (!has_successor && (file.is_reachable() || file.lag() == 0)) reach_end(file);
    if (!file.is_forgotten) rest(file);
  }
  spare_descriptors(file);
  return bytes;
}

bool FileTailer::open(TrackedFile& file) {
  if (file.handle) return true;
  if (file.missing_since != 0) return file.is_reachable() && open_copy(file);
  try {
    file.set_handle(positions_.open(file.path, reading_.text_unit()));
    if (file.handle->stat().is_same_inode(file.stat)) return true;
    file.handle.reset();
  } catch (const Error& error) {
    if (error.code() != ENOENT) {
      set_trouble(file, error.what());
      return false;
    }
  }
  file.mark_missing();
  scan_soon();
  return false;
}

bool FileTailer::open_copy(TrackedFile& file) {
  try {
    file.set_handle(positions_.open_copy(file, reading_.text_unit()));
    file.reads_copy = true;
    // A crash may have cut it short.
    const uint64_t kept = std::max(file.handle->stat().size, file.read_offset());
    if (!file.handle->is_compressed() && kept < file.length) {
      source_->record_loss(file.glob_path, file.length - kept);
      file.length = kept;
    }
    return true;
  } catch (const Error& error) {
    set_trouble(file, error.what());
    if (error.code() == ENOENT) positions_.deleted_files().drop_copy(file);
    scan_soon();
    return false;
  }
}

bool FileTailer::is_own_output(TrackedFile& file) {
  if (file.skip == Skip::kNone && is_fed_by(*source_, file, positions_.sources(), outputs_)) {
    file.skip = Skip::kOwnOutput;
    file.is_unsaved = true;
    log::warning("{}/{}: {}", topology_, name_, describe_own_output(file));
  }
  return file.skip == Skip::kOwnOutput;
}

// A job that truncates its log and writes the same text again can be quicker than a look. What shows is a
// write that left the file as it was. An append shows so for an instant too, so the file must stay that way.
bool FileTailer::is_rewritten(TrackedFile& file, const FileStat& before) {
  constexpr Millis kConfirmation = 200ms;
  // To be wrong repeats the file.
  constexpr uint64_t kMaxSize = kMiB;
  const bool was_written = std::exchange(file.run.was_written, false);
  if (file.stat != before) {
    const bool is_read = file.read_offset() == file.stat.size && file.gaps.empty() && file.generation == 0;
    const bool is_alike =
        file.stat.size == before.size && file.stat.size <= kMaxSize && file.stat.is_as_written;
    const bool is_suspect = (was_written || file.run.rewritten_at) && is_read && is_alike && file.length > 0;
    file.run.rewritten_at = is_suspect && rotates_ ? std::optional(now()) : std::nullopt;
  }
  if (!file.run.rewritten_at) return false;
  if (since(*file.run.rewritten_at) < kConfirmation) {
    wake_at(file, *file.run.rewritten_at + kConfirmation + 1ms);
    return false;
  }
  file.run.rewritten_at.reset();
  file.path_change = PathChange::kRemoved;
  return true;
}

// Brings the file's length up to date. False if it cannot be read now.
bool FileTailer::look(TrackedFile& file) {
  if (!open(file)) return false;
  try {
    const FileStat before = file.stat;
    file.may_have_grown = false;
    if (file.refresh() && !is_rewritten(file, before)) {
      const bool is_readable = !is_own_output(file);
      if (file.is_unsaved) positions_.save_soon();
      return is_readable;
    }
    log::debug("{} was truncated or overwritten", file.path);
    file.handle.reset();
    file.mark_missing();
    scan_soon();
  } catch (const Error& error) {
    set_trouble(file, error.what());
    file.handle.reset();
  }
  return false;
}

void FileTailer::set_trouble(TrackedFile& file, std::string trouble) {
  if (trouble != file.run.trouble) log::warning("{}/{}: {}", topology_, name_, trouble);
  file.run.trouble = std::move(trouble);
  file.run.is_stalled = true;
}

// A file begins only when its older rotations are read to their ends. Each wakes the next.
bool FileTailer::waits_for_older(TrackedFile& file) {
  if (file.read_offset() > 0) return false;
  if (file.run.is_held) return true;
  // An empty file that is filled, copied and truncated looks as before, and only a scan finds the copy.
  // It waits for a few at most, since a busy folder always has another due.
  constexpr int kMaxAwaitedScans = 3;
  if (file.run.older != nullptr && file.run.awaited_scans < kMaxAwaitedScans) {
    watcher_.flush();
    if (has_folder_changed_ && !std::exchange(file.run.awaits_scan, true)) ++file.run.awaited_scans;
    if (has_folder_changed_) return true;
  }
  for (TrackedFile* older = file.run.older; older != nullptr; older = older->run.older) {
    if (older->handle || (older->is_padded() && !older->run.is_checked)) look(*older);
    // A scan will soon find it again or write it off, and then wakes this one.
    if (!older->is_reachable() && older->lag() > 0 && !older->run.is_carried_over && !is_once_) return true;
    if (!older->has_unread()) continue;
    enqueue(*older);
    return true;
  }
  return false;
}

bool FileTailer::waits_for_decompressor(TrackedFile& file) {
  const Archive* archive = file.handle ? file.handle->archive() : nullptr;
  if (archive == nullptr || !archive->compression().is_large || expanding_ == &file) return false;
  if (expanding_ == nullptr || !expanding_->has_unread()) {
    expanding_ = &file;
    return false;
  }
  file.handle->archive()->rewind();
  if (!std::exchange(file.run.awaits_decompressor, true)) next_to_expand_.push_back(&file);
  return true;
}

void FileTailer::pass_on_decompressor() {
  if (next_to_expand_.empty() || (expanding_ != nullptr && expanding_->has_unread())) return;
  TrackedFile& next = *next_to_expand_.front();
  next_to_expand_.pop_front();
  next.run.awaits_decompressor = false;
  enqueue(next);
}

// Returns whether the turn is used up.
bool FileTailer::read_gaps(TrackedFile& file) {
  if (!file.handle) return false;
  try {
    FilledGap filled = read_filled_gap(file, reading_);
    if (filled.batch) send(file, std::move(filled.batch), filled.ack);
    return filled.is_busy;
  } catch (const Error& error) {
    set_trouble(file, error.what());
    return false;
  }
}

// A record that the file before this one left unfinished goes on here. That file stands still meanwhile,
// and both move on with the acknowledgement of the one batch that holds the record.
void FileTailer::begin_reading(TrackedFile& file) {
  file.run.reader = reading_.open(file.emitted);
  if (file.generation == 0) file.is_order_unsure = false;
  if (file.emitted.offset > 0) return;
  TrackedFile* older = file.run.older;
  while (older != nullptr && !older->holds_records()) older = older->run.older;
  if (older == nullptr) return;

  auto batch = std::make_unique<Batch>();
  older->run.reader->seal(*batch);
  emit(*older, std::move(batch));
  if (!older->holds_records()) return;
  file.run.reader->carry_from(*older->run.reader);
  file.run.carried_from = std::exchange(older->run.carried_from, {});
  file.run.carried_from.push_back({older, older->run.reader->checkpoint()});
  older->run.is_carried_over = true;
}

size_t FileTailer::read_batch(TrackedFile& file) {
  if (file.read_offset() == 0) check_is_readable(file);
  if (!file.run.reader) {
    // Also where reading begins further on, as with "start": "end".
    reading_.check_start(file.handle->read(0, deserializers::kMaxMarkSize), file.path);
    begin_reading(file);
  }
  deserializers::Reader& reader = *file.run.reader;
  if (reader.path != file.shown_path()) reader.path = file.shown_path();
  auto batch = std::make_unique<Batch>();
  if (reader.has_backlog()) {
    reader.read({}, *batch, now());
    emit(file, std::move(batch));
    return kMaxReadSize;
  }

  OpenFile& handle = *file.handle;
  const uint64_t offset = reader.next_offset();
  if (!handle.seek_towards(offset)) return kMaxReadSize;
  uint64_t size = handle.is_compressed() ? read_size_ : std::min<uint64_t>(read_size_, file.length - offset);
  for (const uint64_t limit : {rate_limit_, file_rate_limit_}) {
    if (limit != 0) size = std::min(size, limit / 20 + 1);
  }
  char* buffer = batch->arena.allocate(size);
  std::string_view bytes(buffer, handle.read(offset, buffer, size));
  if (handle.is_compressed()) {
    file.length = handle.length();
    file.is_unsaved = true;
  }
  // The bytes count only if the file is still the same one now that they are read.
  if (!look(file)) return bytes.size();
  file.run.trouble.clear();
  file.run.is_damaged = false;
  if (!bytes.empty()) file.run.last_growth = now();
  if (bytes.empty()) file.run.is_stalled = true;
  if (bytes.empty() && handle.is_unfinished()) {
    file.run.trouble = fmt::format("{} is {} that stops short; it is read on when it grows", file.path,
                                   handle.archive()->compression().name);
  }

  if (!handle.is_compressed() && handle.text_unit() != 0) {
    const GapPlan plan = plan_around_gaps(file, bytes, offset, is_once_);
    if (plan.must_wait) {
      file.run.not_before = now() + kGapPoll;
      return 0;
    }
    if (plan.skipped > 0) {
      reader.seal(*batch);
      reader.skip_zeros(plan.skipped);
    }
    // A reader that still lacks its byte order mark skips nothing, and takes the zeros as they come.
    bytes = bytes.substr(0, reader.next_offset() == offset && plan.skipped > 0 ? plan.skipped : plan.usable);
  }

  if (file.origin == 0 && !bytes.empty()) file.origin = origin_of(file, bytes, node_.settings.id);
  reader.read(bytes, *batch, now());
  if (bytes.size() == read_size_) {
    const size_t fitting = read_size_ * kMaxEvents / std::max<size_t>(batch->events.size(), 1);
    read_size_ = std::clamp<size_t>(fitting, 16 * kKiB, kMaxReadSize);
  }
  emit(file, std::move(batch));
  return bytes.size();
}

void FileTailer::finish(TrackedFile& file) {
  if (!file.holds_records()) return;
  auto batch = std::make_unique<Batch>();
  file.run.reader->finish(*batch);
  emit(file, std::move(batch));
}

void FileTailer::expire(TrackedFile& file, Millis timeout) {
  std::optional<Instant> due = file.holds_records() ? file.run.reader->deadline(timeout) : std::nullopt;
  if (const Instant time = now(); due && *due <= time) {
    auto batch = std::make_unique<Batch>();
    file.run.reader->expire(*batch, time, timeout);
    emit(file, std::move(batch));
    due = file.holds_records() ? file.run.reader->deadline(timeout) : std::nullopt;
  }
  if (due) wake_at(file, *due);
}

void FileTailer::emit(TrackedFile& file, std::unique_ptr<Batch> batch) {
  const deserializers::Reader& reader = *file.run.reader;
  const AckFlag ack = batch->events.empty() ? nullptr : std::make_shared<bool>(false);
  file.advance(reader.checkpoint(), ack);
  if (!file.run.carried_from.empty() && !reader.holds_carried_record()) {
    for (const auto& [from, checkpoint] : std::exchange(file.run.carried_from, {})) {
      from->advance(checkpoint, ack);
      from->run.is_carried_over = false;
      enqueue(*from);
    }
  }
  if (!reader.damage().empty()) {
    set_trouble(file, fmt::format("{} cannot be read on: {}", file.path, reader.damage()));
    file.run.is_damaged = true;
    file.run.reader.reset();
  }
  if (!ack) return positions_.save_soon();
  send(file, std::move(batch), ack);
}

void FileTailer::send(const TrackedFile& file, std::unique_ptr<Batch> batch, const AckFlag& ack) {
  batch->origin = file.origin;
  port_.emit(std::move(batch), [ack, &positions = positions_] {
    *ack = true;
    positions.note_acknowledged();
  });
}

}  // namespace rollway::sources::files
