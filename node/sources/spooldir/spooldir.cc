#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "node/sources/files/file_tailer.h"
#include "shared/base/hash.h"
#include "shared/log/log.h"

namespace rollway::sources::spooldir {
namespace {

files::ScanOptions coverage_of(const Json& options) {
  files::ScanOptions options;
  options.rotates = false;
  options.patterns = {files::path_in(files::Glob::escape(options["directory"].text()),
                                     options["recursive"].flag() ? "**" : "*")};
  options.excludes = {"*" + files::Glob::escape(options["suffix"].text())};
  return options;
}

// The kernel grants a read lease only while nothing has the file open for writing. It tells only the
// file's owner, or a process with CAP_LEASE.
std::optional<bool> is_open_for_writing(const Fd& fd) {
  // A writer that comes in the instant of the lease raises this signal, which is ignored, and not SIGIO.
  ::fcntl(fd.get(), F_SETSIG, SIGURG);
  if (::fcntl(fd.get(), F_SETLEASE, F_RDLCK) != 0)
    return errno == EAGAIN ? std::optional(true) : std::nullopt;
  ::fcntl(fd.get(), F_SETLEASE, F_UNLCK);
  return false;
}

// Reads a file as soon as it appears and for as long as it grows. The file is completed only when it is
// whole and all its events are safe.
class SpoolDir : public files::FileTailer {
 public:
  explicit SpoolDir(const SourceSetup& setup)
      : files::FileTailer(setup, coverage_of(setup.normalised)),
        order_(setup.normalised["order"].text()),
        policy_(setup.normalised["on_complete"].text()),
        suffix_(setup.normalised["suffix"].text()),
        settle_(setup.normalised["settle"].millis()) {
    try {
      if (policy_ != "keep")
        node_.permissions.check_path(setup.normalised["directory"].text() + "/", FileAccess::kWrite);
    } catch (const Error& error) {
      throw Error(R"({}, or set on_complete to "keep")", error.what()).at("on_complete");
    }
  }

 private:
  bool is_sequential() const override { return true; }

  bool is_before(const files::TrackedFile& one, const files::TrackedFile& other) const override {
    if (order_ == "random") return checksum(one.glob_path, shuffle_) < checksum(other.glob_path, shuffle_);
    if (one.stat.modified == other.stat.modified) return one.glob_path < other.glob_path;
    return (one.stat.modified < other.stat.modified) == (order_ == "oldest");
  }

  bool is_pending(const files::TrackedFile& file) const override {
    if (file.run.due) return false;
    return file.holds_records() || (policy_ != "keep" && file.missing_since == 0 && !file.run.is_damaged);
  }

  // To complete a file that is not text would delete it with nothing of use delivered.
  void check_is_readable(const files::TrackedFile& file) const override {
    files::OpenFile& handle = *file.handle;
    handle.check_is_readable();
    if (handle.text_unit() == 0 || !files::looks_random(handle.read(0, files::Fingerprint::kSpanSize)))
      return;
    throw Error("{} is not text: it looks compressed or encrypted; unpack it, or exclude it", handle.path());
  }

  void on_written(const std::string& path) override {
    written_.insert(path);
    files::FileTailer::on_written(path);
  }

  void on_closed(const std::string& path) override {
    written_.erase(path);
    if (files::TrackedFile* file = find(path)) enqueue(*file);
  }

  void reach_end(files::TrackedFile& file) override {
    if (file.missing_since != 0) return finish(file);
    if (!file.handle || file.run.is_damaged || file.skip != files::Skip::kNone ||
        file.handle->is_unfinished())
      return;

    const Millis rested = quiet_time(file);
    const bool has_writer = is_open_for_writing(file.handle->fd()).value_or(written_.contains(file.path));
    if (has_writer || (rested < settle_ && !is_once_)) {
      expire(file, 0ms);
      if (!is_once_) wake_at(file, now() + (rested < settle_ ? settle_ - rested : 1s));
      return;
    }
    // No writer is known, but one may have come and gone since this turn began.
    if (!look(file)) return;
    if (file.has_unread()) return enqueue(file);
    // Its first bytes may have been too few to judge by.
    try {
      if (file.run.awaited_save == 0 && !file.handle->is_compressed()) check_is_readable(file);
    } catch (const Error& error) {
      file.run.is_damaged = true;
      return set_trouble(file, error.what());
    }
    finish(file);
    if (policy_ == "keep" || file.run.is_damaged || file.lag() > 0) return;
    file.commit_acknowledged();
    if (file.in_flight.empty()) return complete_once_saved(file);
    // The batches may be a replaced source's, whose acknowledgements this one is not told of.
    wake_at(file, now() + std::clamp<Millis>(since(file.run.last_growth) / 4, 10ms, 1s));
  }

  // After a crash, a file that is gone and has an older position would count as lost.
  void complete_once_saved(files::TrackedFile& file) {
    constexpr Millis kPause = 20ms;
    if (file.run.awaited_save == 0) file.run.awaited_save = positions_.next_save();
    if (positions_.has_tried_save(file.run.awaited_save)) return complete(file);
    positions_.save_soon(kPause / 2);
    wake_at(file, now() + kPause);
  }

  // By its own time, unless that comes from a clock that runs ahead.
  static Millis quiet_time(const files::TrackedFile& file) {
    const auto age =
        std::chrono::duration_cast<Millis>(std::chrono::nanoseconds(epoch_nanos() - file.stat.modified));
    return age >= 0ms ? age : since(file.run.last_growth);
  }

  // A file that came as a symlink is completed as one: what it points to is left alone.
  void complete(files::TrackedFile& file) {
    try {
      const std::optional<FileStat> named = stat_file(file.glob_path);
      if (named != file.stat) return on_folder_changed();
      node_.permissions.check_path(parent_folder(file.glob_path), FileAccess::kWrite);
      if (policy_ == "delete") {
        if (::unlink(file.glob_path.c_str()) != 0) throw system_error("cannot delete", file.glob_path);
      } else {
        std::string done = file.glob_path + suffix_;
        for (int uses = 2; file_exists(done); ++uses)
          done = fmt::format("{}.{}{}", file.glob_path, uses, suffix_);
        if (::rename(file.glob_path.c_str(), done.c_str()) != 0)
          throw system_error("cannot rename", file.glob_path);
      }
    } catch (const Error& error) {
      return set_trouble(
          file, fmt::format(R"({}; it is read, so let the node write there, or set on_complete to "keep")",
                            error.what()));
    }
    log::debug("{} is complete", file.glob_path);
    written_.erase(file.path);
    file.handle.reset();
    source_files().forget(file);
    positions_.save_soon();
  }

  const std::string order_;
  const std::string policy_;
  const std::string suffix_;
  const Millis settle_;
  const uint64_t shuffle_ = epoch_nanos();
  // Written to and not closed since, for when the kernel will not say who has a file open.
  std::set<std::string> written_;
};

}  // namespace

std::unique_ptr<Source> make(const SourceSetup& setup) { return std::make_unique<SpoolDir>(setup); }

}  // namespace rollway::sources::spooldir
