#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "node/runtime/output_files.h"
#include "node/runtime/source.h"
#include "node/sources/files/folder_watcher.h"
#include "node/sources/files/scanning/file_scanner.h"
#include "shared/deserializers/reader_factory.h"

namespace rollway::sources::files {

// What `tail` and `spooldir` share: it keeps a trail in step with the disk, and reads its files in turns.
//
// A scan runs when inotify, or a glance at intervals, tells of a change in a folder. A file with something to
// do waits in a queue, and a turn reads at most one batch of it. Scans go on while the channels are full, so
// rotations are followed then too. All reading is on the loop: it comes from the page cache, in bounded
// steps.
//
// follower.cc has the scans and the queue, follower_turn.cc a file's turn, follower_status.cc the status.
class FileTailer : public Source, protected FolderWatcher::Listener {
 public:
  void start() override;
  void stop() override;
  void resume() override { step_soon(); }
  bool is_exhausted() const override;
  void report(status::Source& status) const override;
  std::optional<status::FileExplanation> explain(const std::string& path) const override;

 protected:
  // `coverage` needs only what is particular to the kind of source.
  FileTailer(const SourceSetup& setup, ScanOptions options);

  // Whether a file that has nothing unread needs a turn after a scan.
  virtual bool is_pending(const TrackedFile& file) const { return file.holds_records(); }
  // Files that `is_before` orders are read one after the other. Otherwise they take turns.
  virtual bool is_sequential() const { return false; }
  virtual bool is_before(const TrackedFile& /*one*/, const TrackedFile& /*other*/) const { return false; }
  // Throws Error for a file whose bytes must not become events. Called before its first byte is read.
  virtual void check_is_readable(const TrackedFile& file) const = 0;
  // The end of a turn that left nothing unread.
  virtual void reach_end(TrackedFile& file) = 0;

  void on_written(const std::string& path) override;
  void on_unlinked(const std::string& path, bool is_replaced) override;
  void on_folder_changed() override;

  void enqueue(TrackedFile& file);
  void wake_at(TrackedFile& file, Instant time);
  // Gives what the reader holds: all of it, or else what has waited long enough.
  void finish(TrackedFile& file);
  void expire(TrackedFile& file, Millis timeout);
  void set_trouble(TrackedFile& file, std::string trouble);
  bool look(TrackedFile& file);
  TrackedFile* find(const std::string& path) const;
  SourceFiles& source_files() { return *source_; }

  static constexpr Millis kQuietTime = DeletedFiles::kQuietTime;

  Node& node_;
  Positions& positions_;
  const bool is_once_;

 private:
  void scan_soon(Millis delay = 0ms);
  void scan();
  void poll_folders();
  void update_file(TrackedFile& file);
  void mark_lost(TrackedFile& file);
  void review_deleted();
  void step_soon();
  void step();
  void wake_due();
  void arm_alarm();
  void rest(TrackedFile& file);
  void spare_descriptors(TrackedFile& file);

  size_t take_turn(TrackedFile& file);
  bool open(TrackedFile& file);
  bool open_copy(TrackedFile& file);
  bool is_own_output(TrackedFile& file);
  bool is_rewritten(TrackedFile& file, const FileStat& before);
  bool waits_for_older(TrackedFile& file);
  bool waits_for_decompressor(TrackedFile& file);
  void pass_on_decompressor();
  bool read_gaps(TrackedFile& file);
  void begin_reading(TrackedFile& file);
  size_t read_batch(TrackedFile& file);
  void emit(TrackedFile& file, std::unique_ptr<Batch> batch);
  void send(const TrackedFile& file, std::unique_ptr<Batch> batch, const AckFlag& ack);

  const std::string topology_;
  const std::string name_;
  SourcePort& port_;
  deserializers::ReaderFactory reading_;
  const bool rotates_;
  FileScanner scanner_;
  FolderWatcher& watcher_;
  const OutputFiles& outputs_;
  const Millis scan_interval_;
  const uint64_t rate_limit_;
  const uint64_t file_rate_limit_;
  const uint64_t max_deleted_;

  SourceFiles* source_ = nullptr;  // while it runs
  std::unordered_map<std::string_view, TrackedFile*> by_path_;
  FileScanner::Result found_;
  std::string watch_trouble_;
  bool has_scanned_ = false;
  bool has_folder_changed_ = false;  // since the last scan
  Instant scan_due_;
  Instant scan_not_before_;
  Timer scan_timer_;
  Instant last_scan_;
  std::vector<std::pair<std::string, std::optional<FileStat>>> folders_;  // as the last scan found them
  Timer poll_timer_;
  Timer deleted_timer_;

  std::deque<TrackedFile*> queue_;
  // An archive whose decompressor is large is read to its end before the next begins.
  TrackedFile* expanding_ = nullptr;
  std::deque<TrackedFile*> next_to_expand_;
  bool is_step_posted_ = false;
  Instant not_before_;
  Timer pace_timer_;
  std::set<std::pair<Instant, TrackedFile*>> alarms_;
  Timer alarm_timer_;
  Instant alarm_due_;
  Instant last_sparing_;
  size_t read_size_ = 32 * kKiB;
  Lifetime lifetime_;
};

}  // namespace rollway::sources::files
