#include <algorithm>
#include <cerrno>

#include "node/files/follower.h"
#include "shared/base/hash.h"
#include "shared/base/log.h"

namespace rollway {
namespace {

constexpr size_t kLargestRead = 256 * kKiB;
// Very short lines make events that outweigh their bytes.
constexpr size_t kMostEvents = 4096;

// Moves on the time before which nothing more may be read. Time that went unused counts only briefly.
void pace(Instant& not_before, uint64_t bytes, uint64_t per_second) {
  if (per_second == 0) return;
  not_before =
      std::max(not_before, now() - 20ms) + std::chrono::nanoseconds(bytes * 1'000'000'000 / per_second);
}

// The same if the file is found again after a crash that kept it out of the journal, and different for
// each truncation of it.
uint64_t origin_of(const TrackedFile& file, std::string_view bytes, const std::string& node) {
  const uint64_t rotations = file.run.elder != nullptr ? file.run.elder->generation : 0;
  const uint64_t place = checksum(fmt::format("{} {} {}", node, file.stamp.inode, rotations));
  return checksum(bytes.substr(0, std::min<size_t>(bytes.find('\n'), 64)), place) | 1;
}

}  // namespace

size_t FileFollower::take_turn(TrackedFile& file) {
  if (file.run.is_donor) return 0;
  const bool was_reachable = file.is_reachable();
  // The scan that this asks for finds out where it went, before anything that it holds is given up on.
  if (!look(file) && was_reachable && !file.is_reachable()) return 0;

  size_t bytes = 0;
  if (file.has_unread()) {
    if (waits_for_elder(file)) return 0;
    if (file_rate_limit_ != 0 && now() < file.run.not_before) {
      wake_at(file, file.run.not_before);
      return 0;
    }
    try {
      bytes = read_batch(file);
    } catch (const Error& error) {
      file.run.is_damaged = error.code() == 0;
      set_trouble(file, error.what());
      file.content.reset();
    }
    if (was_reachable && !file.is_reachable()) return bytes;
    pace(not_before_, bytes, rate_limit_);
    pace(file.run.not_before, bytes, file_rate_limit_);
  }

  if (file.has_unread()) {
    // Gzip cannot be closed half-way, so with no descriptors to spare it keeps its turn.
    const bool is_pinned =
        file.content && file.content->is_compressed() && positions_.is_short_of_descriptors();
    if ((is_sequential() || is_pinned) && !std::exchange(file.run.is_queued, true)) queue_.push_front(&file);
    enqueue(file);
  } else {
    // The youngest file may be waiting for this one, also across others that are empty.
    bool has_heir = false;
    for (TrackedFile* younger = file.run.younger; younger != nullptr; younger = younger->run.younger) {
      if (younger->read_offset() > 0 || !younger->has_unread()) continue;
      enqueue(*younger);
      has_heir = younger->is_reachable();
      break;
    }
    if (!has_heir && (file.is_reachable() || file.lag() == 0)) reach_end(file);
    if (!file.is_forgotten) rest(file);
  }
  spare_descriptors(file);
  return bytes;
}

bool FileFollower::open(TrackedFile& file) {
  if (file.content) return true;
  if (file.missing_since != 0) return false;
  try {
    file.content = positions_.open(file.path);
    if (file.content->stamp().is_same_inode(file.stamp)) return true;
    file.content.reset();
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

// Brings the file's length up to date. False if it cannot be read now.
bool FileFollower::look(TrackedFile& file) {
  if (!open(file)) return false;
  try {
    if (file.refresh()) {
      if (file.is_unsaved) positions_.save_soon();
      return true;
    }
    log::debug("{} was truncated or overwritten", file.path);
    file.content.reset();
    file.mark_missing();
    scan_soon();
  } catch (const Error& error) {
    set_trouble(file, error.what());
    file.content.reset();
  }
  return false;
}

void FileFollower::set_trouble(TrackedFile& file, std::string trouble) {
  if (trouble != file.run.trouble) log::warning("{}/{}: {}", topology_, name_, trouble);
  file.run.trouble = std::move(trouble);
  file.run.is_stalled = true;
}

// A file begins only when its older rotations are read to their ends. Each wakes the next.
bool FileFollower::waits_for_elder(TrackedFile& file) {
  if (file.read_offset() > 0) return false;
  if (file.run.is_held) return true;
  // An empty file that is filled, copied and truncated looks as before, and only a scan finds the copy.
  // It waits for one at most, since a busy folder always has another due.
  if (is_rearranged_ && file.run.elder != nullptr && !std::exchange(file.run.has_awaited_scan, true))
    return true;
  for (TrackedFile* elder = file.run.elder; elder != nullptr; elder = elder->run.elder) {
    if (elder->content) look(*elder);
    // A scan will soon find it again or write it off, and then wakes this one.
    if (!elder->is_reachable() && elder->lag() > 0 && !elder->run.is_donor && !is_once_) return true;
    if (!elder->has_unread()) continue;
    enqueue(*elder);
    return true;
  }
  return false;
}

// A record that the file before this one left unfinished goes on here. That file stands still meanwhile,
// and both move on with the acknowledgement of the one batch that holds the record.
void FileFollower::begin_reading(TrackedFile& file) {
  file.run.reader = reading_.open(file.emitted);
  if (file.emitted.offset > 0) return;
  TrackedFile* elder = file.run.elder;
  while (elder != nullptr && !elder->holds_records()) elder = elder->run.elder;
  if (elder == nullptr) return;

  auto batch = std::make_unique<Batch>();
  elder->run.reader->seal(*batch);
  emit(*elder, std::move(batch));
  if (!elder->holds_records()) return;
  file.run.reader->inherit(*elder->run.reader);
  file.run.donors = std::exchange(elder->run.donors, {});
  file.run.donors.push_back({elder, elder->run.reader->bookmark()});
  elder->run.is_donor = true;
}

size_t FileFollower::read_batch(TrackedFile& file) {
  if (!file.run.reader) begin_reading(file);
  Reader& reader = *file.run.reader;
  if (reader.path != file.shown_path()) reader.path = file.shown_path();
  auto batch = std::make_unique<Batch>();
  if (reader.has_backlog()) {
    reader.read({}, *batch, now());
    emit(file, std::move(batch));
    return kLargestRead;
  }

  Content& content = *file.content;
  const uint64_t offset = reader.wanted();
  if (!content.approach(offset)) return kLargestRead;
  uint64_t size = content.is_compressed() ? read_size_ : std::min<uint64_t>(read_size_, file.length - offset);
  for (const uint64_t limit : {rate_limit_, file_rate_limit_}) {
    if (limit != 0) size = std::min(size, limit / 20 + 1);
  }
  char* buffer = batch->arena.allocate(size);
  const std::string_view bytes(buffer, content.read(offset, buffer, size));
  const bool is_padding = bytes.size() == read_size_ && bytes.back() == '\0' && bytes.front() == '\0';
  const uint64_t next_data = is_padding ? content.skip_hole(offset + bytes.size()) : 0;
  if (content.is_compressed()) {
    file.length = content.length();
    file.is_unsaved = true;
  }
  // The bytes count only if the file is still the same one now that they are read.
  if (!look(file)) return bytes.size();
  file.run.trouble.clear();
  file.run.is_damaged = false;
  if (!bytes.empty()) file.run.last_growth = now();
  if (bytes.empty()) file.run.is_stalled = true;
  if (bytes.empty() && content.is_unfinished()) {
    file.run.trouble = fmt::format("{} is gzip that stops short; it is read on when it grows", file.path);
  }

  if (file.origin == 0) file.origin = origin_of(file, bytes, node_.settings.id);
  reader.read(bytes, *batch, now());
  if (next_data > reader.wanted() && next_data <= file.length) reader.skip_zeros(next_data - reader.wanted());
  if (bytes.size() == read_size_) {
    const size_t fitting = read_size_ * kMostEvents / std::max<size_t>(batch->events.size(), 1);
    read_size_ = std::clamp<size_t>(fitting, 16 * kKiB, kLargestRead);
  }
  emit(file, std::move(batch));
  return bytes.size();
}

void FileFollower::finish(TrackedFile& file) {
  if (!file.holds_records()) return;
  auto batch = std::make_unique<Batch>();
  file.run.reader->finish(*batch);
  emit(file, std::move(batch));
}

void FileFollower::expire(TrackedFile& file, Millis patience) {
  std::optional<Instant> due = file.holds_records() ? file.run.reader->deadline(patience) : std::nullopt;
  if (const Instant time = now(); due && *due <= time) {
    auto batch = std::make_unique<Batch>();
    file.run.reader->expire(*batch, time, patience);
    emit(file, std::move(batch));
    due = file.holds_records() ? file.run.reader->deadline(patience) : std::nullopt;
  }
  if (due) wake_at(file, *due);
}

void FileFollower::emit(TrackedFile& file, std::unique_ptr<Batch> batch) {
  const Reader& reader = *file.run.reader;
  const Receipt receipt = batch->events.empty() ? nullptr : std::make_shared<bool>(false);
  file.advance(reader.bookmark(), receipt);
  if (!file.run.donors.empty() && !reader.holds_inheritance()) {
    for (const auto& [donor, bookmark] : std::exchange(file.run.donors, {})) {
      donor->advance(bookmark, receipt);
      donor->run.is_donor = false;
      enqueue(*donor);
    }
  }
  if (!reader.damage().empty()) {
    set_trouble(file, fmt::format("{} cannot be read on: {}", file.path, reader.damage()));
    file.run.is_damaged = true;
    file.run.reader.reset();
  }
  if (!receipt) return positions_.save_soon();
  batch->origin = file.origin;
  outlet_.emit(std::move(batch), [receipt, &positions = positions_] {
    *receipt = true;
    positions.note_acknowledged();
  });
}

}  // namespace rollway
