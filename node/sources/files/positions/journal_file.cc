#include "node/sources/files/positions/journal_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "shared/base/file_stat.h"
#include "shared/base/units.h"
#include "shared/log/log.h"

namespace rollway::sources::files {
namespace {

std::string next_of(const std::string& path) { return path + ".next"; }

void write_at(const Fd& fd, uint64_t offset, std::string_view bytes, const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::pwrite(fd.get(), bytes.data(), bytes.size(), offset));
    if (count < 0) throw system_error("cannot write", path);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void rename_file(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) throw system_error("cannot replace", to);
}

// The journal works without the space for as long as the disk has room, so a failure is only logged.
void allocate(const std::string& path, uint64_t size) {
  const Fd fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (fd && ::fallocate(fd.get(), FALLOC_FL_KEEP_SIZE, 0, size) == 0) return;
  log::debug("{}", system_error("cannot reserve space for", path).what());
}

void sync_file(const Fd& fd, const std::string& path) {
  if (::fdatasync(fd.get()) != 0) throw system_error("cannot sync", path);
  if (stat_file(fd, path).is_deleted) throw Error("{} was deleted", path);
}

// Makes the new journal the current one, and reserves `space` for both it and the file that will replace it.
void install(const std::string& path, bool is_in_place, uint64_t space) {
  const std::string previous = JournalFile::previous_of(path);
  if (!is_in_place) {
    // A start between the two renames finds only the previous copy, and takes that.
    if (file_exists(path)) rename_file(path, previous);
    rename_file(next_of(path), path);
  }
  allocate(path, space);
  allocate(file_exists(previous) ? previous : next_of(path), space);
  sync_folder(parent_folder(path));
}

}  // namespace

void JournalFile::resume(uint64_t intact) {
  has_journal_ = true;
  try {
    auto fd = std::make_shared<const Fd>(open_file(path_, O_WRONLY));
    // Erase everything after the damage, so that no old frame follows the new ones.
    write_at(*fd, intact, std::string(stat_file(*fd, path_).size - intact, '\0'), path_);
    current_ = {std::move(fd), intact};
  } catch (const Error& error) {
    log::debug("{}; it will be rewritten", error.what());
  }
}

bool JournalFile::append(std::string_view frame) {
  for (std::optional<Output>* output : {&current_, &next_}) {
    if (!*output || frame.empty()) continue;
    try {
      write_at(*(*output)->fd, (*output)->size, frame, path_);
      (*output)->size += frame.size();
      needs_sync_ = true;
    } catch (const Error& error) {
      log::debug("{}; it will be rewritten", error.what());
      output->reset();
    }
  }
  return is_writable();
}

void JournalFile::rewrite(std::string snapshot) {
  const std::string draft = next_of(path_);
  const std::string unneeded = has_journal_ && file_exists(path_) ? previous_of(path_) : path_;
  if (!file_exists(draft) && file_exists(unneeded)) rename_file(unneeded, draft);
  const Output output{std::make_shared<const Fd>(open_file(draft, O_WRONLY | O_CREAT)), snapshot.size()};
  // Frames may take this much, or twice the snapshot, before the journal is rewritten.
  constexpr uint64_t kMinFrameSpace = 256 * kKiB;
  const uint64_t limit = output.size + std::max(2 * output.size, kMinFrameSpace);

  // Overwrite old frames with zeros. Truncating the file would free its reserved space.
  uint64_t old_size = stat_file(*output.fd, draft).size;
  if (old_size > 2 * limit && ::ftruncate(output.fd->get(), limit) == 0) old_size = limit;
  snapshot.resize(std::max(output.size, old_size));
  write_at(*output.fd, 0, snapshot, draft);

  // There is no old journal to protect, so this one takes the name before it is synced.
  if (!has_journal_) rename_file(draft, path_);
  next_ = output;
  size_limit_ = limit;
  needs_sync_ = true;
}

void JournalFile::sync(Completion done) {
  const bool is_new = next_.has_value();
  const bool is_in_place = !std::exchange(has_journal_, true);
  needs_sync_ = false;
  disk_.run(
      [fd = is_new ? next_->fd : current_->fd, path = path_, is_new, is_in_place, space = size_limit_] {
        sync_file(*fd, path);
        if (is_new) install(path, is_in_place, space);
      },
      lifetime_.guard([this, is_new, done = std::move(done)](const std::optional<Error>& failure) {
        if (is_new) current_ = std::exchange(next_, std::nullopt);
        if (failure) current_.reset();
        done(failure);
      }));
}

}  // namespace rollway::sources::files
