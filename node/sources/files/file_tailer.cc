#include "node/sources/files/file_tailer.h"

#include <algorithm>

#include "node/sources/files/feedback.h"
#include "shared/log/log.h"
#include "shared/text/regex.h"

namespace rollway::sources::files {
namespace {

using Nanos = std::chrono::nanoseconds;

// A file that has vanished may be about to reappear as a copy.
constexpr Millis kGrace = 2s;
constexpr Millis kIdleLimit = 5min;
constexpr Millis kMaxWithoutScan = 1min;
constexpr Millis kDeletedPoll = 250ms;
constexpr Millis kDeletedReview = 1s;
// Nothing tells of writes through a memory map.
constexpr Millis kPaddedPoll = 100ms;
constexpr Millis kIdlePaddedPoll = 1s;

Millis until(Instant time) { return std::max(std::chrono::ceil<Millis>(time - now()), 0ms); }

// Nothing for a folder that changed so lately that another change could leave its time the same.
std::optional<FileStat> stable_stat(const std::string& folder) {
  const std::optional<FileStat> stat = stat_any(folder);
  return stat && Nanos(epoch_nanos() - stat->modified) > 2s ? stat : std::nullopt;
}

// The test of a path that the regex options make, or null if there are none.
decltype(ScanOptions::accepts) filter_of(const Json& options) {
  struct Test {
    text::Regex regex;
    bool is_of_name;
    bool must_match;
  };
  std::vector<Test> tests;
  if (options.has("include_regex"))
    tests.push_back({text::Regex(options["include_regex"].text()), true, true});
  if (options.has("exclude_regex"))
    tests.push_back({text::Regex(options["exclude_regex"].text()), true, false});
  for (const std::string& pattern : options["exclude_path_regex"].texts())
    tests.push_back({text::Regex(pattern), false, false});
  if (tests.empty()) return nullptr;
  return [tests](const std::string& glob_path) {
    return std::all_of(tests.begin(), tests.end(), [&](const Test& test) {
      return (test.regex.search(test.is_of_name ? name_in(glob_path) : glob_path) ==
              text::Regex::Result::kMatch) == test.must_match;
    });
  };
}

ScanOptions completed(ScanOptions options, const SourceSetup& setup,
                      const deserializers::ReaderFactory& reading) {
  for (const Json& pattern : setup.normalised["exclude"].items()) options.excludes.push_back(pattern.text());
  options.accepts = filter_of(setup.normalised);
  options.text_unit = reading.text_unit();
  options.has_plain_newlines = reading.has_plain_newlines();
  options.is_once = setup.node.settings.once;
  return options;
}

}  // namespace

FileTailer::FileTailer(const SourceSetup& setup, ScanOptions options)
    : node_(setup.node),
      positions_(setup.node.resource<Positions>()),
      is_once_(setup.node.settings.once),
      topology_(setup.topology),
      name_(setup.name),
      port_(setup.port),
      reading_(setup.normalised, setup.node.settings.plugin_dir),
      rotates_(options.rotates),
      scanner_(positions_, completed(std::move(options), setup, reading_)),
      watcher_(setup.node.resource<FolderWatcher>()),
      outputs_(setup.node.resource<OutputFiles>()),
      scan_interval_(setup.normalised["scan_interval"].millis()),
      rate_limit_(setup.normalised["rate_limit"].integer()),
      file_rate_limit_(setup.normalised["file_rate_limit"].integer()),
      max_deleted_(setup.normalised.has("max_deleted") ? setup.normalised["max_deleted"].integer() : kGiB),
      scan_timer_(setup.node.loop),
      poll_timer_(setup.node.loop),
      deleted_timer_(setup.node.loop),
      pace_timer_(setup.node.loop),
      alarm_timer_(setup.node.loop) {}

void FileTailer::start() {
  source_ = &positions_.claim(topology_, name_,
                              [this](const std::string& glob_path) { return scanner_.follows(glob_path); });
  // By the next turn of the loop all sources of this version have started, and so it is known which are gone.
  node_.loop.post(lifetime_.guard([this] {
    if (source_ != nullptr) scan();
  }));
}

void FileTailer::stop() {
  if (source_ == nullptr) return;
  watcher_.remove(*this);
  for (Timer* timer : {&scan_timer_, &poll_timer_, &deleted_timer_, &pace_timer_, &alarm_timer_})
    timer->cancel();
  queue_.clear();
  expanding_ = nullptr;
  next_to_expand_.clear();
  alarms_.clear();
  by_path_.clear();
  positions_.release(*std::exchange(source_, nullptr));
}

bool FileTailer::is_exhausted() const {
  return has_scanned_ && queue_.empty() && alarms_.empty() && next_to_expand_.empty();
}

TrackedFile* FileTailer::find(const std::string& path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() || found->second->is_forgotten ? nullptr : found->second;
}

void FileTailer::on_written(const std::string& path) {
  TrackedFile* file = find(path);
  if (file == nullptr) {
    if (found_.awaited.contains(path)) scan_soon(100ms);
    return;
  }
  file->run.was_written = true;
  if (!file->handle && file->generation == 0) file->may_have_grown = true;
  // If its turn may be long in coming, a truncation or a deletion must not find it unprepared.
  if (file->run.is_queued || file->run.due || !port_.has_room()) {
    look(*file);
    spare_descriptors(*file);
  }
  enqueue(*file);
}

void FileTailer::on_unlinked(const std::string& path, bool is_replaced) {
  TrackedFile* file = find(path);
  if (file != nullptr && file->path_change == PathChange::kUnknown)
    file->path_change = is_replaced ? PathChange::kReplaced : PathChange::kRemoved;
}

void FileTailer::on_folder_changed() {
  has_folder_changed_ = true;
  scan_soon();
}

void FileTailer::scan_soon(Millis delay) {
  const Instant due = std::max(now() + delay, scan_not_before_);
  if (scan_timer_.is_pending() && scan_due_ <= due) return;
  scan_due_ = due;
  scan_timer_.start(until(due), [this] { scan(); });
}

void FileTailer::scan() {
  // What inotify knows tells a file that was deleted and written again from one that was replaced.
  watcher_.flush();
  const Instant began = last_scan_ = now();
  has_folder_changed_ = false;
  folders_.clear();
  scan_timer_.cancel();
  by_path_.clear();
  std::string watch_trouble;
  FileScanner::Result found = scanner_.run(*source_, [&](const std::string& folder, bool holds_files) {
    folders_.emplace_back(folder, stable_stat(folder));
    try {
      if (!is_once_) watcher_.watch(*this, folder, holds_files, !rotates_);
    } catch (const Error& error) {
      watch_trouble = fmt::format("{}. Until then, new lines wait for up to {}", error.what(),
                                  format_duration(scan_interval_));
    }
  });
  watcher_.prune(*this);
  if (!watch_trouble.empty() && watch_trouble_.empty())
    log::warning("{}/{}: {}", topology_, name_, watch_trouble);
  watch_trouble_ = std::move(watch_trouble);
  for (const auto& [path, trouble] : found.troubles) {
    if (!found_.troubles.contains(path)) log::warning("{}/{}: {}", topology_, name_, trouble);
  }
  found_ = std::move(found);

  for (auto* queue : {&queue_, &next_to_expand_})
    std::erase_if(*queue, [](const TrackedFile* file) { return file->is_forgotten; });
  if (expanding_ != nullptr && expanding_->is_forgotten) expanding_ = nullptr;
  std::erase_if(alarms_, [](const auto& alarm) { return alarm.second->is_forgotten; });
  bool has_news = source_->is_unsaved || !source_->forgotten.empty();
  source_->sweep();
  if (!has_scanned_) mark_later_output(*source_);
  // However busy the folders are, scans take no more than a tenth of the time.
  if (has_scanned_) scan_not_before_ = now() + std::min<Nanos>(9 * (now() - began), 1s);
  review_deleted();
  for (const auto& file : source_->files) {
    if (!file->run.is_inactive && file->missing_since == 0) by_path_.emplace(file->path, file.get());
    file->run.awaits_scan = false;
    if (!file->run.is_inactive) update_file(*file);
    has_news = has_news || file->is_unsaved;
  }
  pass_on_decompressor();
  if (is_sequential()) {
    std::stable_sort(queue_.begin(), queue_.end(), [&](const TrackedFile* a, const TrackedFile* b) {
      const auto is_begun = [](const TrackedFile* file) { return file->read_offset() > 0; };
      return is_begun(a) != is_begun(b) ? is_begun(a) : is_before(*a, *b);
    });
  }
  if (has_news) positions_.save_soon(has_scanned_ ? 500ms : 0ms);
  has_scanned_ = true;
  if (is_once_) return;
  if (found_.needs_rescan) scan_soon(100ms);
  poll_timer_.start(scan_interval_, [this] { poll_folders(); });
}

// Costs one stat for each folder and file, which is a fraction of a scan, and scans only if it must.
void FileTailer::poll_folders() {
  const auto is_unchanged = [](const auto& folder) {
    return folder.second && folder.second == stable_stat(folder.first);
  };
  if (since(last_scan_) > kMaxWithoutScan || !std::all_of(folders_.begin(), folders_.end(), is_unchanged))
    return scan();
  for (const auto& file : source_->files) {
    if (file->run.is_inactive || file->is_forgotten || file->missing_since != 0) continue;
    const bool may_grow_unseen = file->is_padded() && (file->generation == 0 || file->handle);
    if (!may_grow_unseen && stat_any(file->path) == file->stat) {
      update_file(*file);
    } else {
      look(*file);
      spare_descriptors(*file);
      enqueue(*file);
    }
  }
  poll_timer_.start(scan_interval_, [this] { poll_folders(); });
}

void FileTailer::update_file(TrackedFile& file) {
  if (!rotates_ || file.skip != Skip::kNone) file.may_have_grown = false;
  if (!file.is_reachable() && (file.lag() > 0 || file.may_have_grown) && !file.run.is_carried_over) {
    if (!is_once_ && Nanos(epoch_nanos() - file.missing_since) < kGrace) return scan_soon(kGrace);
    mark_lost(file);
  }
  // What kept it from being opened may have passed.
  if (!file.handle && !file.run.reader && !file.run.is_damaged) file.run.is_stalled = false;
  const bool may_hide_text = file.is_reachable() && (!file.gaps.empty() || file.is_padded()) &&
                             (file.handle || !file.run.is_checked);
  if (file.has_unread() || may_hide_text || is_pending(file)) return enqueue(file);
  rest(file);
}

void FileTailer::mark_lost(TrackedFile& file) {
  if (file.lag() > 0 && !file.run.is_damaged) source_->record_loss(file.glob_path, file.lag());
  if (std::exchange(file.may_have_grown, false)) source_->record_vanished(file);
  file.length = file.read_offset();
  file.is_unsaved = true;
}

void FileTailer::review_deleted() {
  for (const auto& file : source_->files) {
    // Nothing tells of writes to a deleted file.
    if (file->missing_since != 0 && file->handle && look(*file) && file->has_unread()) enqueue(*file);
  }
  const DeletedFiles::Review review =
      positions_.deleted_files().review(*source_, max_deleted_, positions_.max_open_deleted_files());
  if (review.has_let_go) scan_soon();
  if (!review.holds_any || is_once_) return;
  positions_.save_soon();
  if (!deleted_timer_.is_pending()) deleted_timer_.start(kDeletedReview, [this] { review_deleted(); });
}

// For a file with nothing to read: polls it if nothing would tell of a write, or closes it once it is idle.
void FileTailer::rest(TrackedFile& file) {
  const bool is_original = file.handle && !file.reads_copy;
  const Millis quiet = since(file.run.last_growth);
  if (is_original && file.missing_since != 0) {
    const bool has_just_gone = Nanos(epoch_nanos() - file.missing_since) < kQuietTime;
    if (!is_once_ && (has_just_gone || quiet < kQuietTime)) wake_at(file, now() + kDeletedPoll);
    return;
  }
  if (is_original && file.is_padded() && !is_once_ && (file.generation == 0 || quiet < kIdleLimit))
    return wake_at(file, now() + (quiet < 1min ? kPaddedPoll : kIdlePaddedPoll));

  file.commit_acknowledged();
  // Until its lines are safe, only the open file keeps them from a deletion.
  if (file.handle && (file.reads_copy || file.is_acknowledged())) {
    const bool is_idle = file.handle->is_compressed()
                             ? !file.handle->is_unfinished()
                             : Nanos(epoch_nanos() - file.stat.modified) > kIdleLimit;
    if (is_idle || file.reads_copy || positions_.has_too_many_idle_files()) file.set_handle(nullptr);
  }
  if (!file.handle && !file.holds_records()) file.run.reader.reset();
}

void FileTailer::spare_descriptors(TrackedFile& file) {
  if (!positions_.has_too_many_idle_files()) return;
  const auto can_reopen = [](const TrackedFile& one) {
    return one.handle && (one.missing_since == 0 || one.reads_copy) &&
           !(one.handle->is_compressed() && one.has_unread());
  };
  if (since(last_sparing_) > 1s) {
    last_sparing_ = now();
    for (const auto& other : source_->files) {
      other->commit_acknowledged();
      if (can_reopen(*other) && other->is_acknowledged() && since(other->run.last_growth) > 1s)
        other->set_handle(nullptr);
    }
  }
  if (!positions_.may_keep_open(file) && can_reopen(file)) file.set_handle(nullptr);
}

void FileTailer::enqueue(TrackedFile& file) {
  if (!std::exchange(file.run.is_queued, true)) queue_.push_back(&file);
  step_soon();
}

void FileTailer::step_soon() {
  if (is_step_posted_ || pace_timer_.is_pending()) return;
  is_step_posted_ = true;
  node_.loop.post(lifetime_.guard([this] { step(); }));
}

// Reads about one full batch, of one file or of many, and then lets the loop do other work.
void FileTailer::step() {
  constexpr size_t kStepSize = 128 * kKiB;
  constexpr size_t kMinTurn = 2 * kKiB;
  is_step_posted_ = false;
  for (size_t spent = 0; !queue_.empty() && port_.has_room();) {
    if (spent >= kStepSize) return step_soon();
    if (rate_limit_ != 0 && now() < not_before_)
      return pace_timer_.start(until(not_before_), [this] { step(); });
    TrackedFile& file = *queue_.front();
    queue_.pop_front();
    file.run.is_queued = false;
    if (!file.is_forgotten) spent += std::max(take_turn(file), kMinTurn);
    pass_on_decompressor();
  }
}

void FileTailer::wake_at(TrackedFile& file, Instant time) {
  if (file.run.due && *file.run.due <= time) return;
  if (file.run.due) alarms_.erase({*file.run.due, &file});
  file.run.due = time;
  alarms_.emplace(time, &file);
  arm_alarm();
}

void FileTailer::arm_alarm() {
  if (alarms_.empty() || (alarm_timer_.is_pending() && alarm_due_ <= alarms_.begin()->first)) return;
  alarm_due_ = alarms_.begin()->first;
  alarm_timer_.start(until(alarm_due_), [this] { wake_due(); });
}

void FileTailer::wake_due() {
  const Instant time = now();
  while (!alarms_.empty() && alarms_.begin()->first <= time) {
    TrackedFile& file = *alarms_.begin()->second;
    alarms_.erase(alarms_.begin());
    file.run.due.reset();
    enqueue(file);
  }
  arm_alarm();
}

}  // namespace rollway::sources::files
