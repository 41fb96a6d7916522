#include "node/sources/files/file_tailer.h"

#include <algorithm>
#include <cerrno>

#include "node/sources/files/feedback.h"
#include "node/sources/files/file_status.h"
#include "node/sources/files/gaps.h"
#include "shared/base/hash.h"
#include "shared/deserializers/encoding.h"
#include "shared/log/log.h"
#include "shared/text/regex.h"

namespace rollway::sources::files {
namespace {

constexpr size_t kMaxReadSize = 256 * kKiB;

ScanOptions with_common_options(ScanOptions scan, const catalog::FileSourceOptions& options,
                                const deserializers::ReaderFactory& readers, bool is_once) {
  using text::Regex;
  const std::optional<Regex> include(options.include_regex);
  const std::optional<Regex> exclude(options.exclude_regex);
  const std::vector<Regex> exclude_paths(options.exclude_path_regex.begin(),
                                         options.exclude_path_regex.end());
  scan.accepts = [=](const std::string& path) {
    constexpr auto kMatch = Regex::Result::kMatch;
    return (!include || include->search(name_in(path)) == kMatch) &&
           (!exclude || exclude->search(name_in(path)) != kMatch) &&
           std::ranges::none_of(exclude_paths, [&](const Regex& one) { return one.search(path) == kMatch; });
  };
  std::ranges::copy(options.exclude, std::back_inserter(scan.excludes));
  scan.text_unit = readers.text_unit();
  scan.has_plain_newlines = readers.has_plain_newlines();
  scan.is_once = is_once;
  return scan;
}

// Nullopt for a folder that changed so recently that another change might leave its time the same.
std::optional<FileStat> stable_stat(const std::string& folder) {
  const std::optional<FileStat> stat = stat_any(folder);
  return stat && age_of(stat->modified) > 2s ? stat : std::nullopt;
}

// Delays the next read by the time that `bytes` take at this rate. At most 20 ms of idle time are credited.
void apply_rate_limit(Instant& not_before, uint64_t bytes, std::optional<int64_t> per_second) {
  if (per_second)
    not_before = std::max(not_before, now() - 20ms) + Nanos(bytes * 1'000'000'000 / *per_second);
}

// The same if the file is found again after a crash that kept it out of the journal, and different after
// each truncation.
uint64_t origin_of(const TrackedFile& file, std::string_view bytes, const std::string& node) {
  const uint64_t rotations = file.run.older != nullptr ? file.run.older->generation : 0;
  const uint64_t seed = checksum(fmt::format("{} {} {}", node, file.stat.inode, rotations));
  return checksum(bytes.substr(0, std::min<size_t>(bytes.find('\n'), 64)), seed) | 1;
}

}  // namespace

FileTailer::FileTailer(const SourceSetup& setup, const catalog::FileSourceOptions& options, ScanOptions scan,
                       uint64_t max_deleted)
    : node_(setup.node),
      port_(setup.port),
      topology_(setup.topology),
      name_(setup.name),
      options_(options),
      max_deleted_(max_deleted),
      readers_(options.reading, node_.settings.plugin_dir, options.path_field, options.name_field),
      scanner_(positions_, with_common_options(std::move(scan), options, readers_, is_once_)) {}

void FileTailer::start() {
  source_ = &positions_.claim(topology_, name_);
  source_->follows = std::bind_front(&FileScanner::follows, &scanner_);
  // By the next turn of the loop all sources of this version have started, so it is known which are gone.
  node_.loop.post(lifetime_.guard([this] {
    if (source_ != nullptr) scan();
  }));
}

void FileTailer::stop() {
  if (source_ == nullptr) return;
  watcher_.remove(*this);
  scan_timer_.cancel();
  deleted_timer_.cancel();
  poll_timer_.cancel();
  queue_.clear();
  by_path_.clear();
  positions_.release(*std::exchange(source_, nullptr));
}

void FileTailer::report(status::Source& status) const {
  if (source_ == nullptr) return;
  if (watch_trouble_) status.trouble = watch_trouble_;
  report_files(*source_, scanned_, status);
  readers_.report(status);
}

std::optional<status::FileExplanation> FileTailer::explain(const std::string& path) const {
  return source_ != nullptr ? explain_file(*source_, scanner_, scanned_, path) : std::nullopt;
}

TrackedFile* FileTailer::find(const std::string& path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() || found->second->is_forgotten ? nullptr : found->second;
}

void FileTailer::on_written(const std::string& path) {
  TrackedFile* file = find(path);
  if (file == nullptr) {
    if (scanned_.postponed.contains(path)) scan_soon(100ms);
    return;
  }
  file->run.was_written = true;
  if (!file->handle && !file->is_rotated()) file->may_have_grown = true;
  // If its turn may be delayed, open it and note its length now, in case it is truncated or deleted first.
  if (file->run.is_queued || file->run.due || !port_.has_room()) {
    refresh(*file);
    limit_open_files(*file);
  }
  queue_.push(*file);
}

void FileTailer::on_unlinked(const std::string& path, bool is_replaced) {
  if (TrackedFile* file = find(path); file != nullptr && file->path_change == PathChange::kUnknown)
    file->path_change = is_replaced ? PathChange::kReplaced : PathChange::kRemoved;
}

void FileTailer::on_folder_changed() {
  has_folder_changed_ = true;
  scan_soon();
}

void FileTailer::scan() {
  // Only inotify's events distinguish a file that was deleted and written again from one that was replaced.
  watcher_.flush();
  last_scan_ = now();
  has_folder_changed_ = false;
  scan_timer_.cancel();
  by_path_.clear();
  scan_and_watch();

  bool needs_save = source_->is_unsaved || !source_->forgotten.empty();
  queue_.remove_forgotten();
  source_->sweep();
  if (!has_scanned_) mark_later_output(*source_);
  // However busy the folders are, scans take no more than a tenth of the time.
  if (has_scanned_) scan_not_before_ = now() + std::min<Nanos>(9 * (now() - last_scan_), 1s);
  review_deleted();
  for (const auto& file : source_->files) {
    if (!file->run.is_inactive && !file->is_missing()) by_path_.emplace(file->path, file.get());
    file->run.awaits_scan = false;
    if (!file->run.is_inactive) update_file(*file);
    needs_save = needs_save || file->is_unsaved;
  }
  queue_.wake_next_archive();
  if (is_sequential()) queue_.sort(std::bind_front(&FileTailer::is_before, this));
  if (needs_save) positions_.save_soon(has_scanned_ ? 500ms : 0ms);
  has_scanned_ = true;
  if (is_once_) return;
  if (scanned_.needs_rescan) scan_soon(100ms);
  poll_timer_.start(options_.scan_interval, [this] { poll_folders(); });
}

// Runs the scanner, watches the folders that it visits, and logs any new trouble.
void FileTailer::scan_and_watch() {
  const bool had_watch_trouble = std::exchange(watch_trouble_, std::nullopt).has_value();
  folders_.clear();
  ScanResult result = scanner_.run(*source_, [&](const std::string& folder, bool holds_files) {
    folders_.emplace_back(folder, stable_stat(folder));
    try {
      if (!is_once_) watcher_.watch(*this, folder, holds_files, !scanner_.options().rotates);
    } catch (const Error& error) {
      watch_trouble_ = fmt::format("{}. Until then, new lines wait for up to {}", error.what(),
                                   format_duration(options_.scan_interval));
    }
  });
  watcher_.prune(*this);
  if (watch_trouble_ && !had_watch_trouble) source_->warn(*watch_trouble_);
  for (const auto& [path, trouble] : result.troubles) {
    if (!scanned_.troubles.contains(path)) source_->warn(trouble);
  }
  scanned_ = std::move(result);
}

// Finds the changes that inotify does not report. It costs one stat for each folder and file, far less than
// a scan. It scans only if a folder has changed, or once a minute.
void FileTailer::poll_folders() {
  const auto is_unchanged = [](const auto& folder) {
    return folder.second && folder.second == stable_stat(folder.first);
  };
  if (since(last_scan_) > 1min || !std::ranges::all_of(folders_, is_unchanged)) return scan();
  for (const auto& file : source_->files) {
    if (file->run.is_inactive || file->is_forgotten || file->is_missing()) continue;
    const bool may_grow_unseen = file->is_padded() && (!file->is_rotated() || file->handle);
    if (!may_grow_unseen && stat_any(file->path) == file->stat) {
      update_file(*file);
    } else {
      refresh(*file);
      limit_open_files(*file);
      queue_.push(*file);
    }
  }
  poll_timer_.start(options_.scan_interval, [this] { poll_folders(); });
}

// After a scan or a poll: queues the file if it has work to do.
void FileTailer::update_file(TrackedFile& file) {
  // A file that has just gone may be about to reappear as a copy.
  constexpr Millis kGracePeriod = 2s;
  if (!scanner_.options().rotates || file.skip != Skip::kNone) file.may_have_grown = false;
  if (!file.is_reachable() && (file.lag() > 0 || file.may_have_grown) && !file.run.is_carried_over) {
    if (!is_once_ && age_of(file.missing_since) < kGracePeriod) return scan_soon(kGracePeriod);
    mark_lost(file);
  }
  // If it could not be opened, try again.
  if (!file.handle && !file.run.reader && !file.run.is_damaged) file.run.is_stalled = false;
  const bool may_hide_text = file.is_reachable() && (!file.gaps.empty() || file.is_padded()) &&
                             (file.handle || !file.run.is_checked);
  if (file.has_unread() || may_hide_text || is_pending(file)) return queue_.push(file);
  poll_or_close(file);
}

void FileTailer::mark_lost(TrackedFile& file) {
  if (file.lag() > 0 && !file.run.is_damaged) source_->record_loss(file.glob_path, file.lag());
  if (std::exchange(file.may_have_grown, false)) {
    source_->warn(describe_vanished(file));
    file.has_vanished = true;
    ++source_->vanished_files;
  }
  file.length = file.read_offset();
  file.is_unsaved = true;
}

void FileTailer::review_deleted() {
  for (const auto& file : source_->files) {
    // inotify does not report writes to a deleted file.
    if (file->is_missing() && file->handle && refresh(*file) && file->has_unread()) queue_.push(*file);
  }
  const auto review =
      positions_.deleted_files().review(*source_, max_deleted_, positions_.max_open_deleted_files());
  if (review.has_released) scan_soon();
  if (!review.holds_any || is_once_) return;
  positions_.save_soon();
  deleted_timer_.run_by(now() + 1s);
}

// For a file with nothing to read. inotify reports neither writes to a deleted file nor writes through a
// memory map, so such files are polled. Others are closed once they are idle.
void FileTailer::poll_or_close(TrackedFile& file) {
  constexpr Millis kIdleTimeout = 5min;
  const Millis quiet = since(file.run.last_growth);
  if (file.holds_original() && file.is_missing()) {
    const bool may_have_writer = age_of(file.missing_since) < kQuietTime || quiet < kQuietTime;
    if (!is_once_ && may_have_writer) queue_.push_at(file, now() + 250ms);
    return;
  }
  if (file.holds_original() && file.is_padded() && !is_once_ && (!file.is_rotated() || quiet < kIdleTimeout))
    return queue_.push_at(file, now() + (quiet < 1min ? 100ms : 1000ms));

  file.commit_acknowledged();
  // The original stays open until its lines are safe, so that a deletion cannot lose them.
  if (file.handle && (file.reads_copy || file.is_acknowledged())) {
    const bool is_idle =
        file.holds_archive() ? !file.handle->is_unfinished() : age_of(file.stat.modified) > kIdleTimeout;
    if (is_idle || file.reads_copy || positions_.has_too_many_idle_files()) file.set_handle(nullptr);
  }
  if (!file.handle && !file.holds_records()) file.run.reader.reset();
}

// If too many files are open, closes the idle ones, at most once a second. Then closes `file` if it must.
void FileTailer::limit_open_files(TrackedFile& file) {
  if (!positions_.has_too_many_idle_files()) return;
  const auto can_reopen = [](const TrackedFile& one) {
    return one.handle && (!one.is_missing() || one.reads_copy) && !(one.holds_archive() && one.has_unread());
  };
  if (since(last_idle_check_) > 1s) {
    last_idle_check_ = now();
    for (const auto& other : source_->files) {
      other->commit_acknowledged();
      if (can_reopen(*other) && other->is_acknowledged() && since(other->run.last_growth) > 1s)
        other->set_handle(nullptr);
    }
  }
  if (!positions_.may_keep_open(file) && can_reopen(file)) file.set_handle(nullptr);
}

bool FileTailer::open(TrackedFile& file) {
  if (file.handle) return true;
  if (file.is_missing()) return file.is_reachable() && open_copy(file);
  try {
    file.set_handle(positions_.open(file.path, readers_.text_unit()));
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
    file.set_handle(
        positions_.open(positions_.deleted_files().open_copy(file), file.path, readers_.text_unit()));
    file.reads_copy = true;
    // A crash may have left the copy incomplete.
    const uint64_t kept = std::max(file.handle->stat().size, file.read_offset());
    if (!file.holds_archive() && kept < file.length) {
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

// A job can truncate its log and write the same text again between two refreshes. The only sign is a write
// that changed the file's time but not its size or content. An append looks the same for an instant, so the
// file must stay that way for a while. A wrong guess repeats the file, so large files are exempt.
bool FileTailer::is_rewritten(TrackedFile& file, const FileStat& before) {
  constexpr Millis kConfirmationTime = 200ms;
  const bool was_written = std::exchange(file.run.was_written, false);
  if (file.stat != before) {
    const bool is_read = file.read_offset() == file.stat.size && file.gaps.empty() && !file.is_rotated();
    const bool is_alike = file.stat.size == before.size && file.stat.size <= kMiB && file.stat.is_as_written;
    const bool is_suspect = (was_written || file.run.rewritten_at) && is_read && is_alike && file.length > 0;
    file.run.rewritten_at = is_suspect && scanner_.options().rotates ? std::optional(now()) : std::nullopt;
  }
  if (!file.run.rewritten_at) return false;
  if (since(*file.run.rewritten_at) < kConfirmationTime) {
    queue_.push_at(file, *file.run.rewritten_at + kConfirmationTime + 1ms);
    return false;
  }
  file.run.rewritten_at.reset();
  file.path_change = PathChange::kRemoved;
  return true;
}

bool FileTailer::refresh(TrackedFile& file) {
  if (!open(file)) return false;
  try {
    const FileStat before = file.stat;
    file.may_have_grown = false;
    if (file.refresh() && !is_rewritten(file, before)) {
      if (file.skip == Skip::kNone && is_fed_by(*source_, file, positions_.sources(), outputs_)) {
        file.skip = Skip::kOwnOutput;
        file.is_unsaved = true;
        source_->warn(describe_own_output(file));
      }
      if (file.is_unsaved) positions_.save_soon();
      return file.skip != Skip::kOwnOutput;
    }
    log::debug("{} was truncated or overwritten", file.path);
    file.mark_missing();
    scan_soon();
  } catch (const Error& error) {
    set_trouble(file, error.what());
  }
  file.handle.reset();
  return false;
}

void FileTailer::set_trouble(TrackedFile& file, std::string trouble) {
  if (trouble != file.run.trouble) source_->warn(trouble);
  file.run.trouble = std::move(trouble);
  file.run.is_stalled = true;
}

size_t FileTailer::take_turn(TrackedFile& file) {
  if (file.run.is_carried_over) return 0;
  const bool was_reachable = file.is_reachable();
  // If it has just gone missing, let the next scan find it before its pending records are flushed.
  if (!refresh(file) && was_reachable && !file.is_reachable()) return 0;
  if (!file.gaps.empty() && file.handle && read_gaps(file)) {
    queue_.push(file);
    return kMaxReadSize;
  }
  file.run.is_checked = true;

  size_t bytes = 0;
  if (file.has_unread()) {
    if (waits_for_older(file) || queue_.waits_for_decompressor(file)) return 0;
    if ((options_.file_rate_limit || file.run.gap_wait) && now() < file.run.not_before) {
      queue_.push_at(file, file.run.not_before);
      return 0;
    }
    try {
      bytes = read_batch(file);
    } catch (const Error& error) {
      file.run.is_damaged = error.kind() != Error::Kind::kSystem;
      set_trouble(file, error.what());
      if (!file.is_missing() || file.reads_copy) file.set_handle(nullptr);
    }
    if (was_reachable && !file.is_reachable()) return bytes;
    apply_rate_limit(queue_.not_before, bytes, options_.rate_limit);
    apply_rate_limit(file.run.not_before, bytes, options_.file_rate_limit);
  }

  if (file.has_unread()) {
    // Closing an archive loses the decompressor's state. So if descriptors are short, it is finished first.
    const bool must_finish =
        is_sequential() || (file.holds_archive() && positions_.is_short_of_descriptors());
    queue_.push(file, must_finish && !file.run.gap_wait);
  } else {
    // Wake the next generation that has not started, skipping empty ones. It takes over any pending record.
    TrackedFile* next = file.run.younger;
    while (next != nullptr && (next->read_offset() > 0 || !next->has_unread())) next = next->run.younger;
    if (next != nullptr) queue_.push(*next);
    const bool has_successor = next != nullptr && next->is_reachable();
    if (!has_successor && (file.is_reachable() || file.lag() == 0)) on_end_of_file(file);
    if (!file.is_forgotten) poll_or_close(file);
  }
  limit_open_files(file);
  return bytes;
}

// To keep lines in order, a file starts only when its older generations are read to their ends.
bool FileTailer::waits_for_older(TrackedFile& file) {
  if (file.read_offset() > 0) return false;
  if (file.run.is_held) return true;
  // An empty file that is filled, copied and truncated looks unchanged, and only a scan finds the copy. So
  // wait for a scan that is due, but for a few at most, since a busy folder always has another due.
  constexpr int kMaxAwaitedScans = 3;
  if (file.run.older != nullptr && file.run.awaited_scans < kMaxAwaitedScans) {
    watcher_.flush();
    if (has_folder_changed_ && !std::exchange(file.run.awaits_scan, true)) ++file.run.awaited_scans;
    if (has_folder_changed_) return true;
  }
  for (TrackedFile* older = file.run.older; older != nullptr; older = older->run.older) {
    if (older->handle || (older->is_padded() && !older->run.is_checked)) refresh(*older);
    // A scan will soon find it again or mark it as lost, and then queues this file.
    if (!older->is_reachable() && older->lag() > 0 && !older->run.is_carried_over && !is_once_) return true;
    if (!older->has_unread()) continue;
    queue_.push(*older);
    return true;
  }
  return false;
}

// Returns whether the turn is used up.
bool FileTailer::read_gaps(TrackedFile& file) {
  try {
    FilledGap filled = read_filled_gap(file, readers_);
    if (filled.batch) send(file, std::move(filled.batch), filled.ack);
    return filled.is_busy;
  } catch (const Error& error) {
    set_trouble(file, error.what());
    return false;
  }
}

// A rotation may split a multi-line record. The new reader then takes over the unfinished part, and the older
// file is not read meanwhile. Both positions advance when the batch with that record is acknowledged.
void FileTailer::open_reader(TrackedFile& file) {
  // The encoding is checked even if reading starts further on, as with "start": "end".
  readers_.check_start(file.handle->read(0, deserializers::kMaxMarkSize), file.path);
  file.run.reader = readers_.open(file.emitted);
  if (!file.is_rotated()) file.is_order_unsure = false;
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

// Returns the number of bytes read, or kMaxReadSize for work that read none but should end the step.
size_t FileTailer::read_batch(TrackedFile& file) {
  if (file.read_offset() == 0) check_is_readable(file);
  if (!file.run.reader) open_reader(file);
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
  for (const std::optional<int64_t>& limit : {options_.rate_limit, options_.file_rate_limit}) {
    if (limit) size = std::min<uint64_t>(size, *limit / 20 + 1);
  }
  char* buffer = batch->arena.allocate(size);
  std::string_view bytes(buffer, handle.read(offset, buffer, size));
  if (handle.is_compressed()) {
    file.length = handle.length();
    file.is_unsaved = true;
  }
  // If the file was truncated during the read, the bytes may belong to its next generation.
  if (!refresh(file)) return bytes.size();
  file.run.trouble.reset();
  file.run.is_damaged = false;
  if (!bytes.empty()) file.run.last_growth = now();
  if (bytes.empty()) file.run.is_stalled = true;
  if (bytes.empty() && handle.is_unfinished()) file.run.trouble = handle.describe_unfinished(file.path);

  if (!handle.is_compressed() && handle.text_unit() != 0) {
    const GapPlan plan = plan_around_gaps(file, bytes, offset, is_once_);
    if (plan.must_wait) {
      file.run.not_before = now() + 50ms;
      return 0;
    }
    if (plan.skipped > 0) {
      reader.seal(*batch);
      reader.skip_zeros(plan.skipped);
    }
    // A reader that has not seen its byte order mark yet skips nothing, so it is given the zeros.
    bytes = bytes.substr(0, reader.next_offset() == offset && plan.skipped > 0 ? plan.skipped : plan.usable);
  }

  if (file.origin == 0 && !bytes.empty()) file.origin = origin_of(file, bytes, node_.settings.id);
  reader.read(bytes, *batch, now());
  if (bytes.size() == read_size_) {
    // The events of very short lines take more memory than their bytes, so read fewer bytes of those.
    constexpr size_t kMaxEvents = 4096;
    const size_t fitting = read_size_ * kMaxEvents / std::max<size_t>(batch->events.size(), 1);
    read_size_ = std::clamp<size_t>(fitting, 16 * kKiB, kMaxReadSize);
  }
  emit(file, std::move(batch));
  return bytes.size();
}

void FileTailer::flush(TrackedFile& file) {
  if (!file.holds_records()) return;
  auto batch = std::make_unique<Batch>();
  file.run.reader->finish(*batch);
  emit(file, std::move(batch));
}

void FileTailer::flush_expired(TrackedFile& file, Millis unterminated_timeout) {
  const auto deadline = [&] {
    return file.holds_records() ? file.run.reader->deadline(unterminated_timeout) : std::nullopt;
  };
  if (const auto due = deadline(); due && *due <= now()) {
    auto batch = std::make_unique<Batch>();
    file.run.reader->expire(*batch, now(), unterminated_timeout);
    emit(file, std::move(batch));
  }
  if (const auto due = deadline()) queue_.push_at(file, *due);
}

// Records the reader's progress, even if the batch is empty, and sends any events.
void FileTailer::emit(TrackedFile& file, std::unique_ptr<Batch> batch) {
  const deserializers::Reader& reader = *file.run.reader;
  const AckFlag ack = batch->events.empty() ? nullptr : std::make_shared<bool>(false);
  file.advance(reader.checkpoint(), ack);
  if (!file.run.carried_from.empty() && !reader.holds_carried_record()) {
    for (const auto& [older, checkpoint] : std::exchange(file.run.carried_from, {})) {
      older->advance(checkpoint, ack);
      older->run.is_carried_over = false;
      queue_.push(*older);
    }
  }
  if (reader.damage()) {
    set_trouble(file, fmt::format("cannot read the rest of {}: {}", file.path, reader.damage()->what()));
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
