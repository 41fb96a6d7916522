#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "node/runtime/output_files.h"
#include "node/sources/files/folder_watcher.h"
#include "node/sources/files/read_queue.h"
#include "node/sources/files/scanning/file_scanner.h"
#include "shared/catalog/common/files.h"
#include "shared/deserializers/reader_factory.h"

namespace rollway::sources::files {

// The base of `tail` and `spooldir`: it keeps the tracked files up to date, and reads them into batches.
//
// A scan runs when inotify or the periodic poll shows a change in a folder. A file with work to do waits in
// the ReadQueue, and its turn reads at most one batch. Scans continue under backpressure, so that rotations
// are followed then too. Everything runs on the loop: reads are bounded, and mostly hit the page cache.
class FileTailer : public Source, protected FolderWatcher::Listener {
 public:
  void start() override;
  void stop() override;
  void resume() override { queue_.resume(); }
  bool is_exhausted() const override { return has_scanned_ && queue_.empty(); }
  void report(status::Source& status) const override;
  std::optional<status::FileExplanation> explain(const std::string& path) const override;

 protected:
  // `scan` needs only the options that are particular to the type of source.
  FileTailer(const SourceSetup& setup, const catalog::FileSourceOptions& options, ScanOptions scan,
             uint64_t max_deleted = kGiB);

  // Whether a file that has nothing unread needs a turn after a scan.
  virtual bool is_pending(const TrackedFile& file) const { return file.holds_records(); }
  // A sequential source reads each file to its end, in the order of is_before(). Otherwise files take turns.
  virtual bool is_sequential() const { return false; }
  virtual bool is_before(const TrackedFile& /*one*/, const TrackedFile& /*other*/) const { return false; }
  // Called before a file's first byte is read. Throws Error if its bytes must not become events.
  virtual void check_is_readable(const TrackedFile& file) const = 0;
  // Called after a turn that left nothing unread.
  virtual void on_end_of_file(TrackedFile& file) = 0;

  void on_written(const std::string& path) override;
  void on_unlinked(const std::string& path, bool is_replaced) override;
  void on_folder_changed() override;

  // Opens the file and updates its length. Returns false if it cannot be read now.
  bool refresh(TrackedFile& file);
  // Emit what the file's reader has pending: all of it, or only what has timed out.
  void flush(TrackedFile& file);
  void flush_expired(TrackedFile& file, Millis unterminated_timeout);
  void set_trouble(TrackedFile& file, std::string trouble);
  TrackedFile* find(const std::string& path) const;

  static constexpr Millis kQuietTime = DeletedFiles::kQuietTime;

  Node& node_;
  SourcePort& port_;
  Positions& positions_ = node_.resource<Positions>();
  const bool is_once_ = node_.settings.once;
  SourceFiles* source_ = nullptr;  // while it runs
  ReadQueue queue_{node_.loop, port_, [this](TrackedFile& file) { return take_turn(file); }};

 private:
  void scan_soon(Millis delay = 0ms) { scan_timer_.run_by(std::max(now() + delay, scan_not_before_)); }
  void scan();
  void scan_and_watch();
  void poll_folders();
  void update_file(TrackedFile& file);
  void mark_lost(TrackedFile& file);
  void review_deleted();
  void poll_or_close(TrackedFile& file);
  void limit_open_files(TrackedFile& file);

  bool open(TrackedFile& file);
  bool open_copy(TrackedFile& file);
  bool is_rewritten(TrackedFile& file, const FileStat& before);

  size_t take_turn(TrackedFile& file);
  bool waits_for_older(TrackedFile& file);
  bool read_gaps(TrackedFile& file);
  void open_reader(TrackedFile& file);
  size_t read_batch(TrackedFile& file);
  void emit(TrackedFile& file, std::unique_ptr<Batch> batch);
  void send(const TrackedFile& file, std::unique_ptr<Batch> batch, const AckFlag& ack);

  const std::string topology_;
  const std::string name_;
  const catalog::FileSourceOptions options_;
  const uint64_t max_deleted_;
  deserializers::ReaderFactory readers_;
  FileScanner scanner_;
  FolderWatcher& watcher_ = node_.resource<FolderWatcher>();
  const OutputFiles& outputs_ = node_.resource<OutputFiles>();

  // As of the last scan.
  ScanResult scanned_;
  std::unordered_map<std::string_view, TrackedFile*> by_path_;
  std::vector<std::pair<std::string, std::optional<FileStat>>> folders_;
  std::optional<std::string> watch_trouble_;
  Instant last_scan_;
  Instant scan_not_before_;
  bool has_scanned_ = false;
  bool has_folder_changed_ = false;

  Instant last_idle_check_;
  size_t read_size_ = 32 * kKiB;
  DeadlineTimer scan_timer_{node_.loop, [this] { scan(); }};
  DeadlineTimer deleted_timer_{node_.loop, [this] { review_deleted(); }};
  Timer poll_timer_{node_.loop};
  Lifetime lifetime_;
};

}  // namespace rollway::sources::files
