#include "node/sinks/file/rolling_files.h"

#include <fcntl.h>

#include <algorithm>

#include "node/sinks/file/members.h"
#include "node/sinks/file/rolled_names.h"
#include "shared/base/file_bytes.h"
#include "shared/base/path.h"
#include "shared/log/log.h"

namespace rollway::sinks::file {
namespace {

using compression::Format;

constexpr size_t kWriteSize = 256 * kKiB;
constexpr unsigned kFolderMode = 0750;
// What compression::format_by_content() reads.
constexpr size_t kHeadSize = 512;
constexpr size_t kMaxRememberedFiles = 4096;

// Moves lines from the front of `lines` to `text` while that stays within `limit`, and at least one.
void take_lines(std::span<const std::string_view>& lines, uint64_t limit, std::string& text) {
  do {
    text.append(lines.front()).push_back('\n');
    lines = lines.subspan(1);
  } while (!lines.empty() && text.size() + lines.front().size() < limit);
}

bool ends_in_newline(const storage::DiskFile& file, uint64_t size) {
  char last = '\n';
  if (size > 0) read_at(file.fd, size - 1, &last, 1, file.path);
  return last == '\n';
}

}  // namespace

RollingFiles::RollingFiles(Node& node, catalog::sinks::FileOptions options)
    : permissions_(node.permissions),
      disk_(node.resource<storage::NodeDisk>().disk),
      locks_(node.resource<FileLocks>()),
      intents_(node.resource<WriteIntents>()),
      outputs_(node.resource<OutputFiles>()),
      options_(std::move(options)),
      format_(options_.format()) {}

size_t RollingFiles::append(const std::string& path, std::span<const std::string_view> lines,
                            std::span<const uint64_t> origins) {
  const FileLocks::Lock lock(locks_, path);
  intents_.recover_file(path);
  OpenFile opened = open(path);
  make_appendable(opened);
  if (track_interval(opened)) roll_and_reopen(opened);
  if (const size_t count = write_and_sync(opened, lines, origins)) return count;
  roll_and_reopen(opened);
  return write_and_sync(opened, lines, origins);
}

void RollingFiles::roll_and_reopen(OpenFile& opened) {
  roll(opened.file.path);
  opened = open(opened.file.path);
  track_interval(opened);
}

// Sees to it that what is appended next can be read: the file has the sink's format, and no torn member.
void RollingFiles::make_appendable(OpenFile& opened) {
  if (opened.stat.size == 0) return;
  if (const auto known = written_.find(opened.stat.inode);
      known != written_.end() && known->second == opened.stat) {
    return;
  }
  const std::string path = opened.file.path;
  const auto* found = compression::format_by_content(read_at(opened.file.fd, 0, kHeadSize, path), "");
  if ((found != nullptr ? found->name : "") != coding_of(format_)) {
    const std::string rolled = rename_as_rolled(path, found != nullptr ? found->suffix : "");
    log::warning("{} held {}, which the sink does not write; it is now {}", path,
                 found != nullptr ? found->name : "uncompressed text", rolled);
    opened = open(path);
  } else if (found == nullptr) {
    opened.ends_in_newline = ends_in_newline(opened.file, opened.stat.size);
  } else {
    const WholePart whole = find_whole_members(opened.file, opened.stat.size, *found);
    opened.ends_in_newline = whole.ends_in_newline;
    if (whole.size < opened.stat.size) move_damaged_end(opened, whole.size);
  }
}

// The bytes are synced in their new place before they are cut off.
void RollingFiles::move_damaged_end(OpenFile& opened, uint64_t offset) const {
  const OpenFile copy = open(opened.file.path + ".damaged");
  try {
    for (uint64_t at = offset; at < opened.stat.size; at += kWriteSize) {
      disk_->write(copy.file, copy.stat.size + at - offset,
                   read_at(opened.file.fd, at, kWriteSize, opened.file.path));
    }
    disk_->sync(copy.file);
    disk_->sync_folder(parent_folder(copy.file.path));
  } catch (const Error&) {
    disk_->truncate(copy.file, copy.stat.size);
    throw;
  }
  disk_->truncate(opened.file, offset);
  log::warning("the last {} of {} could not be decompressed, as after a power loss; they are now in {}",
               format_size(opened.stat.size - offset), opened.file.path, copy.file.path);
  opened.stat.size = offset;
}

// Returns how many lines it wrote: 0 if the file must roll first.
size_t RollingFiles::write_and_sync(const OpenFile& opened, std::span<const std::string_view> lines,
                                    std::span<const uint64_t> origins) {
  const std::string& path = opened.file.path;
  // Before the first byte, so that a file with content always has a durable name.
  if (opened.stat.size == 0) disk_->sync_folder(parent_folder(path));
  outputs_.record(opened.stat, stem_of(path, suffix_of(format_)), origins);
  Chunk chunk{opened.stat.size};
  try {
    const size_t count = write(opened, lines, chunk);
    if (count == 0) return 0;
    disk_->sync(opened.file);
    if (format_ != Format::kNone) {
      if (written_.size() >= kMaxRememberedFiles) written_.erase(written_.begin());
      FileStat& known = written_[opened.stat.inode] = stat_file(opened.file.fd, path);
      known.size = chunk.offset + chunk.bytes.size();  // not what another program has appended since
    }
    return count;
  } catch (const Error&) {
    // Undoes the append, but only if the file still ends in this sink's own bytes.
    const std::optional<size_t> written = written_part(opened.file, chunk.offset, chunk.bytes);
    if (written && chunk.offset + *written > opened.stat.size) disk_->truncate(opened.file, opened.stat.size);
    throw;
  }
}

RollingFiles::OpenFile RollingFiles::open(const std::string& path) const {
  constexpr int kFlags = O_RDWR | O_APPEND;
  OpenFile opened;
  if (file_exists(path)) {
    opened.file = {permissions_.open(path, kFlags), path};
  } else {
    permissions_.check_path(path, FileAccess::kWrite);
    disk_->make_folders(parent_folder(path), kFolderMode);
    opened.file = {permissions_.open(path, kFlags | O_CREAT), path};
  }
  opened.stat = stat_file(opened.file.fd, path);
  return opened;
}

// Returns how many lines it wrote. If it throws, `chunk` is the last write that it tried.
size_t RollingFiles::write(const OpenFile& opened, std::span<const std::string_view> lines,
                           Chunk& chunk) const {
  // A line that another program or a power loss left unfinished must not be joined to the next.
  std::string text = opened.ends_in_newline ? "" : "\n";
  size_t count = 0;
  for (uint64_t end = opened.stat.size; count < lines.size();) {
    const uint64_t room = roll_size() - std::min(end, roll_size());
    // A member's size is known only once it is made. So it is made to fit an empty file, and may fit this
    // one.
    const uint64_t limit = format_ == Format::kNone ? room : max_text_size(roll_size(), format_);
    std::span<const std::string_view> rest = lines.subspan(count);
    take_lines(rest, std::min(limit, kWriteSize), text);
    std::string bytes = make_member(std::exchange(text, {}), format_);
    if (end > 0 && bytes.size() > room) break;
    chunk = {end, std::move(bytes)};
    const WriteIntents::Guard intent =
        intents_.record({opened.file.path, opened.stat.inode, chunk.offset, chunk.bytes});
    disk_->write(opened.file, chunk.offset, chunk.bytes);
    end += chunk.bytes.size();
    count = lines.size() - rest.size();
  }
  return count;
}

// Records the interval in which the file was started, and returns whether that has ended. A file from before
// this sink started belongs to the interval of its last write.
bool RollingFiles::track_interval(const OpenFile& opened) {
  if (!options_.roll_interval) return false;
  const int64_t current = Millis(epoch_millis()) / *options_.roll_interval;
  const int64_t modified = Millis(opened.stat.modified / 1'000'000) / *options_.roll_interval;
  int64_t& started = intervals_.try_emplace(opened.file.path, modified).first->second;
  if (opened.stat.size == 0) started = current;
  return started < current;
}

void RollingFiles::roll_idle() {
  const int64_t current = Millis(epoch_millis()) / *options_.roll_interval;
  for (const auto& [path, started] : std::map(intervals_)) {
    if (started >= current) continue;
    intervals_.erase(path);
    const FileLocks::Lock lock(locks_, path);
    if (storage::file_size(path) == 0) continue;
    OpenFile opened = open(path);
    if (!track_interval(opened)) continue;
    make_appendable(opened);  // so that a rolled file is whole, and is what its name says
    if (opened.stat.size > 0) roll(path);
  }
}

void RollingFiles::roll(const std::string& path) {
  rename_as_rolled(path, suffix_of(format_));
  if (options_.keep) remove_oldest(path);
}

std::string RollingFiles::rename_as_rolled(const std::string& path, std::string_view suffix) {
  last_roll_ = std::max(epoch_millis(), last_roll_ + 1);
  while (file_exists(rolled_name(path, last_roll_, suffix))) ++last_roll_;
  std::string rolled = rolled_name(path, last_roll_, suffix);
  permissions_.check_path(rolled, FileAccess::kWrite);
  disk_->rename(path, rolled);
  intervals_.erase(path);
  return rolled;
}

void RollingFiles::remove_oldest(const std::string& path) const {
  const std::string folder = parent_folder(path);
  std::vector<std::pair<std::string, std::string>> rolled;  // the time and the name
  for (const std::string& other : list_folder(folder)) {
    if (const auto time = roll_time_of(other, name_in(path), suffix_of(format_)))
      rolled.emplace_back(*time, other);
  }
  std::ranges::sort(rolled);
  for (int64_t i = 0; i < std::ssize(rolled) - *options_.keep; ++i)
    disk_->remove(folder + "/" + rolled[i].second);
}

}  // namespace rollway::sinks::file
