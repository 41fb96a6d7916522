#include "node/sources/files/positions/deleted_files.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "shared/log/log.h"

namespace rollway::sources::files {
namespace {

// An archive can only be read from its start.
ByteRange unacknowledged_range(const TrackedFile& file) {
  if (file.handle ? file.handle->is_compressed() : file.copy && file.copy->size < file.length)
    return {0, file.stat.size};
  return {std::min(file.committed.offset, file.length), file.length};
}

uint64_t unacknowledged_bytes(const TrackedFile& file) {
  const ByteRange range = unacknowledged_range(file);
  return file.is_acknowledged() ? 0 : range.to - range.from;
}

bool is_saved(const TrackedFile& file) {
  return file.copy && !file.copy->is_writing && file.copy->size >= unacknowledged_range(file).to;
}

// Whether some of its bytes have waited for their acknowledgement for a while.
bool has_waited_long(TrackedFile& file) {
  std::optional<TrackedFile::Wait>& wait = file.run.ack_wait;
  if (!wait || file.committed.offset >= wait->end) wait = {now(), file.length};
  return since(wait->since) >= DeletedFiles::kQuietTime;
}

// Copies leave some space free, since positions and channels need it more.
void check_room(const std::string& folder, uint64_t bytes) {
  struct statvfs disk{};
  if (::statvfs(folder.c_str(), &disk) != 0) throw system_error("cannot examine", folder);
  const uint64_t spare = std::min<uint64_t>(64 * kMiB, disk.f_blocks * disk.f_frsize / 20);
  if (disk.f_bavail * disk.f_frsize < bytes + spare) throw system_error("cannot write to", folder, ENOSPC);
}

void copy_ranges(const Fd& original, const std::vector<ByteRange>& ranges, const Fd& copy,
                 const std::string& path) {
  std::vector<ByteRange> extents;
  uint64_t bytes = 0;
  for (const ByteRange range : ranges) {
    for (const ByteRange extent : extents_in(original, range)) {
      extents.push_back(extent);
      bytes += extent.to - extent.from;
    }
  }
  check_room(parent_folder(path), bytes);
  for (const ByteRange extent : extents) {
    auto offset = static_cast<off_t>(extent.from);
    if (::lseek(copy.get(), offset, SEEK_SET) < 0) throw system_error("cannot write", path);
    while (static_cast<uint64_t>(offset) < extent.to) {
      const ssize_t count =
          TEMP_FAILURE_RETRY(::sendfile(copy.get(), original.get(), &offset, extent.to - offset));
      if (count < 0) throw system_error("cannot write", path);
      if (count == 0) throw Error("the file was truncated while it was copied");
    }
  }
  if (::ftruncate(copy.get(), static_cast<off_t>(ranges.back().to)) != 0 || ::fdatasync(copy.get()) != 0)
    throw system_error("cannot write", path);
}

// A failure leaves the copy unchanged.
void extend_copy(const Fd& original, const std::vector<ByteRange>& ranges, const std::string& path) {
  make_folders(parent_folder(path));
  const Fd copy = open_file(path, O_WRONLY | O_CREAT);
  const uint64_t size = stat_file(copy, path).size;
  try {
    copy_ranges(original, ranges, copy, path);
  } catch (const Error&) {
    if (size == 0 || ::ftruncate(copy.get(), static_cast<off_t>(size)) != 0) ::unlink(path.c_str());
    throw;
  }
}

}  // namespace

void DeletedFiles::load(bool has_lost_positions) {
  std::map<std::string, std::shared_ptr<SavedCopy>> named;
  for (SourceFiles& source : sources_) {
    for (const auto& file : source.files) {
      if (!file->copy) continue;
      const std::optional<FileStat> stat = stat_any(path_of(*file->copy));
      file->copy->size = stat ? stat->size : 0;
      file->copy = stat ? named.emplace(path_of(*file->copy), file->copy).first->second : nullptr;
    }
  }
  for (const std::string& name : list_folder(folder_)) {
    const std::string path = fmt::format("{}/{}", folder_, name);
    if (named.contains(path) || name.ends_with(".unread")) continue;
    if (!has_lost_positions) {
      ::unlink(path.c_str());
    } else if (const std::string kept = fmt::format("{}.{}.unread", path, epoch_millis());
               ::rename(path.c_str(), kept.c_str()) == 0) {
      log::warning("{} holds lines of a deleted log whose position is lost; ship it by hand, then remove it",
                   kept);
    }
  }
}

DeletedFiles::Review DeletedFiles::review(SourceFiles& source, uint64_t limit, size_t max_open) {
  std::vector<TrackedFile*> held;
  uint64_t waiting = 0;
  uint64_t disk_used = 0;
  size_t open = 0;
  for (const auto& file : source.files) {
    if (!file->is_missing() || !file->is_reachable() || file->run.is_inactive || file->is_forgotten) continue;
    file->commit_acknowledged();
    held.push_back(file.get());
    waiting += unacknowledged_bytes(*file);
    disk_used += file->holds_original() ? file->stat.size : 0;
    open += file->holds_original() ? 1 : 0;
  }
  // Those with nothing left to read go first, and then the oldest.
  std::ranges::sort(held, {},
                    [](const TrackedFile* file) { return std::pair(file->lag() > 0, file->missing_since); });

  Review review;
  for (TrackedFile* file : held) {
    const bool is_open = file->holds_original();
    const bool is_over_limit = is_open && disk_used > limit;
    const bool must_close = is_over_limit || (is_open && open > max_open);
    const bool may_close =
        !is_open || must_close ||
        (age_of(file->missing_since) >= kQuietTime && since(file->run.last_growth) >= kQuietTime);
    const bool cannot_be_saved = file->copy && now() < file->copy->retry_at;
    if (must_close) {
      disk_used -= file->stat.size;
      --open;
    }

    if (file->is_acknowledged()) {
      // After a crash, a copy that is gone before its position is saved would count as lost.
      if (may_close && !(file->copy && file->is_unsaved)) release(*file);
    } else if (waiting > limit || (is_over_limit && cannot_be_saved)) {
      waiting -= unacknowledged_bytes(*file);
      release(*file);
    } else if (is_open && !is_saved(*file)) {
      if (!cannot_be_saved && (has_waited_long(*file) || must_close)) save(*file);
    } else if (is_open && may_close) {
      file->handle.reset();
    }
    (file->is_reachable() ? review.holds_any : review.has_released) = true;
  }
  write_next();
  return review;
}

void DeletedFiles::release(TrackedFile& file) {
  drop_copy(file);
  file.handle.reset();
  file.mark_missing();
  file.is_final = true;
}

Fd DeletedFiles::open_copy(const TrackedFile& file) const { return open_file(path_of(*file.copy), O_RDONLY); }

void DeletedFiles::drop_copy(TrackedFile& file) {
  if (!file.copy) return;
  if (std::exchange(file.reads_copy, false)) file.handle.reset();
  // Another source may share it, and a job that is writing it removes it when done.
  if (file.copy.use_count() == 1) ::unlink(path_of(*file.copy).c_str());
  file.copy.reset();
  file.is_unsaved = true;
}

void DeletedFiles::save(TrackedFile& file) {
  if (!file.copy) file.copy = std::make_shared<SavedCopy>(SavedCopy{file.number});
  if (std::exchange(file.copy->is_writing, true)) return;
  file.is_unsaved = true;
  ByteRange range = unacknowledged_range(file);
  // A reader may ask for the file's header first: a byte order mark, or Avro's schema.
  const uint64_t header = std::min<uint64_t>(range.from, file.handle->text_unit() != 0 ? 4 : kMiB);
  range.from = std::max(range.from, file.copy->size);
  waiting_.push_back({file.copy, file.handle, file.glob_path, path_of(*file.copy), {{0, header}, range}});
}

void DeletedFiles::write_next() {
  if (is_writing_) return;
  if (waiting_.empty()) {
    if (on_closed_) std::exchange(on_closed_, nullptr)();
    return;
  }
  is_writing_ = true;
  const auto requests = std::make_shared<std::vector<Request>>(std::exchange(waiting_, {}));
  node_.disk.run(
      [requests, folder = folder_] {
        for (Request& request : *requests) {
          try {
            extend_copy(request.original->fd(), request.ranges, request.path);
          } catch (const Error& error) {
            request.failure = error;
          }
        }
        sync_folder(folder);
      },
      lifetime_.guard([this, requests](const std::optional<Error>& failure) {
        for (Request& request : *requests) {
          if (!request.failure) request.failure = failure;
          finish(request);
        }
        requests->clear();
        is_writing_ = false;
        write_next();
      }));
}

void DeletedFiles::finish(const Request& request) {
  SavedCopy& copy = *request.copy;
  copy.is_writing = false;
  if (request.copy.use_count() == 1) {
    ::unlink(request.path.c_str());
  } else if (!request.failure) {
    copy.size = request.ranges.back().to;
    trouble_.reset();
  } else {
    copy.retry_at = now() + retry_.next();
    const std::string problem = fmt::format("{} is deleted, and its unsent lines cannot be saved: {}",
                                            request.glob_path, request.failure->what());
    if (on_closed_) return node_.report_unsaved(Error("{}; they are lost", problem));
    if (!trouble_) log::warning("{}; a restart would lose them", problem);
    trouble_ = problem;
  }
}

void DeletedFiles::close(Callback done) {
  // The running job may lack a file's last lines, so wait for it and then check again.
  if (is_writing_) {
    on_closed_ = [this, done = std::move(done)] { close(done); };
    return;
  }
  for (SourceFiles& source : sources_) {
    for (const auto& file : source.files) {
      if (!file->holds_original() || file->is_forgotten) continue;
      file->commit_acknowledged();
      try {
        if (!file->refresh() || (!file->is_missing() && !file->handle->stat().is_deleted)) continue;
      } catch (const Error&) {
        continue;  // the next start counts what is gone
      }
      if (!file->is_missing()) file->mark_missing();
      if (!file->is_acknowledged() && !is_saved(*file)) save(*file);
    }
  }
  on_closed_ = std::move(done);
  write_next();
}

void DeletedFiles::report(status::Node& status) const {
  status::DeletedFiles total{.trouble = trouble_};
  for (const SourceFiles& source : sources_) {
    for (const auto& file : source.files) {
      if (!file->copy || file->is_forgotten) continue;
      ++total.count;
      total.bytes += unacknowledged_bytes(*file);
    }
  }
  if (total.count > 0) status.deleted_files = total;
}

}  // namespace rollway::sources::files
