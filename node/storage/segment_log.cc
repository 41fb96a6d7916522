#include "node/storage/segment_log.h"

#include <fcntl.h>

#include <algorithm>
#include <limits>

#include "node/storage/record.h"
#include "shared/base/digits.h"
#include "shared/base/file_bytes.h"
#include "shared/log/log.h"
#include "shared/wire/bytes.h"

namespace rollway::storage {
namespace {

constexpr std::string_view kSegmentSuffix = ".seg";
constexpr std::string_view kDamagedSuffix = ".damaged";
constexpr size_t kSequenceDigits = 20;
constexpr size_t kMaxDamagedFiles = 16;
constexpr size_t kMaxDamagedFileSize = 4 * kMiB;
constexpr size_t kWriteSize = 64 * kKiB;
constexpr size_t kCursorRecordSize = kRecordHeaderSize + sizeof(uint64_t);

std::string cursor_record(uint64_t offset, uint64_t begin, uint64_t end) {
  std::string bytes(kRecordHeaderSize, '\0');
  wire::append_fixed(end, bytes);
  store_record_header({offset, begin, 0, std::string_view(bytes).substr(kRecordHeaderSize)}, bytes.data());
  return bytes;
}

std::optional<uint64_t> first_sequence_of(std::string_view name) {
  if (name.size() != kSequenceDigits + kSegmentSuffix.size() || !name.ends_with(kSegmentSuffix)) return {};
  const auto first = parse_number<uint64_t>(name.substr(0, kSequenceDigits));
  if (!first || *first > kMaxSequence) return {};
  return first;
}

void append_record(const LoggedBatch& logged, wire::Compression compression, LogPosition position,
                   std::string& out) {
  const size_t start = out.size();
  out.resize(start + kRecordHeaderSize);
  wire::append_varint(logged.metadata.size(), out);
  out += logged.metadata;
  wire::encode_batch(*logged.batch, compression, out);
  store_record_header({position.offset, position.sequence, static_cast<uint32_t>(logged.batch->events.size()),
                       std::string_view(out).substr(start + kRecordHeaderSize)},
                      out.data() + start);
}

// The batch is null if the body has a valid checksum but does not match its header.
LoggedBatch parse_record(const Record& record) {
  try {
    wire::ByteReader body(record.body);
    const std::string_view metadata = body.take(body.varint());
    BatchPtr batch = wire::decode_batch(body.rest(), std::numeric_limits<size_t>::max());
    if (batch->events.size() != record.events) return {};
    return {std::move(batch), std::string(metadata), {record.sequence, record.offset}};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

SegmentLog::SegmentLog(std::shared_ptr<Disk> disk, std::string folder)
    : disk_(std::move(disk)), folder_(std::move(folder)) {
  for (const std::string& name : list_folder(folder_)) {
    if (const auto first = first_sequence_of(name))
      bytes_ += segments_[*first] = file_size(segment_path(*first));
  }
  load_cursor();
  if (!segments_.empty()) recover_last_segment();
}

bool SegmentLog::has_segments(const std::string& folder) {
  return std::ranges::any_of(list_folder(folder),
                             [](auto& name) { return first_sequence_of(name).has_value(); });
}

std::string SegmentLog::segment_path(uint64_t first) const {
  return fmt::format("{}/{:0{}}{}", folder_, first, kSequenceDigits, kSegmentSuffix);
}

void SegmentLog::load_cursor() {
  RecordReader reader(folder_ + "/cursor", 0);
  bool is_found = false;
  while (const auto cursor = reader.next()) {
    if (cursor->body.size() != sizeof end_) continue;
    is_found = true;
    begin_ = std::max(begin_, cursor->sequence);
    end_ = std::clamp(wire::ByteReader(cursor->body).fixed<uint64_t>(), std::max(begin_, end_), kMaxSequence);
  }
  if (!is_found && !segments_.empty()) {
    begin_ = end_ = segments_.begin()->first;
    log::warning("{}/cursor is missing or damaged; starting at the oldest event, so some may repeat",
                 folder_);
  }
}

// In place and within one sector, so that it cannot tear, and needs no space on a full disk.
void SegmentLog::save_cursor() {
  const DiskFile file = disk_->create(folder_ + "/cursor");
  disk_->write(file, 0, cursor_record(0, begin_, end_));
  disk_->sync(file);
}

// It has a record of its own, so that a slower save_cursor() cannot put an older number over it.
void SegmentLog::write_progress(Disk& disk, const std::string& folder, uint64_t sequence, uint64_t end) {
  disk.write(disk.create(folder + "/cursor"), kCursorRecordSize,
             cursor_record(kCursorRecordSize, sequence, end));
}

void SegmentLog::recover_last_segment() {
  const auto [first, size] = *segments_.rbegin();
  const std::string path = segment_path(first);
  LogPosition intact{first, 0};
  RecordReader reader(path, 0);
  while (const auto record = reader.next()) {
    // A segment without events must be removed, or the next one would get its name and append to it.
    if (record->events == 0 || record->sequence < intact.sequence) continue;
    intact = {record->sequence + record->events, reader.offset()};
  }
  // The cursor says that more was synced, so this is damage and not a torn write. read() will report it.
  if (intact.sequence < end_) return;
  end_ = intact.sequence;

  if (intact.offset < size) {
    log::warning("{} ends in {} of an unfinished write, which its source sends again; {}", path,
                 format_size(size - intact.offset),
                 save_damaged_bytes({path, intact.offset, size - intact.offset}));
  }
  if (intact.offset == 0) return remove_segment(first);
  const DiskFile file = disk_->create(path);
  if (intact.offset < size) disk_->truncate(file, intact.offset);
  // After a kill its last records may be in the page cache only, and later ones are numbered after them.
  disk_->sync(file);
  bytes_ -= size - intact.offset;
  segments_[first] = intact.offset;
}

std::vector<LogPosition> SegmentLog::append(const std::vector<LoggedBatch>& batches,
                                            wire::Compression compression, uint64_t segment_size) {
  if (!can_extend_ || segments_.rbegin()->second >= segment_size) start_segment();
  auto& [first, size] = *segments_.rbegin();
  std::vector<LogPosition> positions{{end_, size}};
  try {
    const DiskFile file = disk_->create(segment_path(first));
    std::string bytes;
    uint64_t written = size;
    for (const LoggedBatch& logged : batches) {
      append_record(logged, compression, positions.back(), bytes);
      positions.push_back({positions.back().sequence + logged.batch->events.size(), written + bytes.size()});
      if (bytes.size() < kWriteSize && &logged != &batches.back()) continue;
      disk_->write(file, written, bytes);
      written += bytes.size();
      bytes.clear();
    }
    disk_->sync(file);
    if (size == 0) disk_->sync_folder(folder_);
  } catch (const Error&) {
    undo_append();
    throw;
  }
  end_ = positions.back().sequence;
  bytes_ += positions.back().offset - size;
  size = positions.back().offset;
  return positions;
}

void SegmentLog::start_segment() {
  if (segments_.empty() || !file_exists(folder_)) {
    disk_->make_folders(folder_, 0700);
    save_cursor();
  }
  segments_.try_emplace(end_, 0);
  can_extend_ = true;
}

void SegmentLog::undo_append() {
  can_extend_ = false;
  const auto [first, size] = *segments_.rbegin();
  try {
    if (size == 0) return remove_segment(first);
    disk_->truncate(disk_->create(segment_path(first)), size);
  } catch (const Error& error) {
    // What is left is harmless: a reader leaves a segment where the next one starts.
    log::debug("{}", error.what());
  }
}

void SegmentLog::remove_segment(uint64_t first) {
  disk_->remove(segment_path(first));
  if (first == segments_.rbegin()->first) can_extend_ = false;
  bytes_ -= segments_.extract(first).mapped();
}

ReadResult SegmentLog::read(LogPosition from, size_t budget) const {
  ReadResult result;
  result.next = from.sequence < begin_ ? LogPosition{begin_} : from;
  auto left = static_cast<int64_t>(budget);
  while (result.next.sequence < end_ && left > 0) read_segment(result, left);
  return result;
}

void SegmentLog::read_segment(ReadResult& result, int64_t& budget) const {
  LogPosition& next = result.next;
  const auto following = segments_.upper_bound(next.sequence);
  const uint64_t limit = following == segments_.end() ? end_ : following->first;
  const uint64_t first = following == segments_.begin() ? next.sequence : std::prev(following)->first;
  if (next.sequence == first) next.offset = 0;

  const std::string path = segment_path(first);
  const auto record_loss_until = [&](LogPosition position) {
    const uint64_t size = position.offset - std::min(position.offset, next.offset);
    result.damage.push_back({path, next.offset, size, position.sequence - next.sequence});
    result.lost += result.damage.back().events;
  };
  RecordReader reader(path, next.offset);
  while (next.sequence < limit && budget > 0) {
    const std::optional<Record> record = reader.next();
    if (!record || record->sequence + record->events > limit) {
      record_loss_until({limit, reader.offset()});
      next = {limit};
    } else if (record->sequence < next.sequence) {
      next.offset = reader.offset();
    } else if (LoggedBatch logged = parse_record(*record); logged.batch) {
      if (record->sequence > next.sequence) record_loss_until(logged.position);
      next = {record->sequence + record->events, reader.offset()};
      budget -= static_cast<int64_t>(logged.batch->footprint());
      result.batches.push_back(std::move(logged));
    }
  }
}

void SegmentLog::quarantine(const ReadResult& result) {
  for (const DamagedRange& damage : result.damage) {
    log::error("{} is damaged at byte {}: {} events are lost, and the rest is delivered; {}", damage.file,
               damage.offset, damage.events, save_damaged_bytes(damage));
  }
}

ReadResult SegmentLog::read_and_quarantine(LogPosition from, size_t budget) {
  ReadResult result = read(from, budget);
  quarantine(result);
  return result;
}

// Returns the outcome, for a message.
std::string SegmentLog::save_damaged_bytes(const DamagedRange& damage) {
  if (damage.bytes == 0) return "their bytes are missing";
  const std::string copy = fmt::format("{}.{}{}", damage.file, damage.offset, kDamagedSuffix);
  try {
    std::vector<std::string> older = list_folder(folder_);
    std::erase_if(older, [](const std::string& name) { return !name.ends_with(kDamagedSuffix); });
    if (older.size() >= kMaxDamagedFiles) disk_->remove(folder_ + "/" + older.front());
    const size_t size = std::min(damage.bytes, kMaxDamagedFileSize);
    const std::string bytes = read_at(open_file(damage.file, O_RDONLY), damage.offset, size, damage.file);
    disk_->write(disk_->create(copy), 0, bytes);
    return "the damaged bytes are saved in " + copy;
  } catch (const Error& error) {
    return fmt::format("the damaged bytes could not be saved: {}", error.what());
  }
}

void SegmentLog::release(uint64_t sequence) {
  begin_ = std::clamp(sequence, begin_, end_);
  if (!file_exists(folder_) && segments_.empty()) return;
  // Even without a saved cursor the space must be freed, or a full disk might never recover.
  std::optional<Error> unsaved;
  try {
    save_cursor();
  } catch (const Error& error) {
    unsaved = error;
  }
  while (!segments_.empty()) {
    const uint64_t limit = segments_.size() == 1 ? end_ : std::next(segments_.begin())->first;
    if (limit > begin_) break;
    remove_segment(segments_.begin()->first);
  }
  if (unsaved) throw Error(*unsaved);
}

void SegmentLog::remove_if_empty() {
  if (!segments_.empty() || begin_ != end_ || !file_exists(folder_)) return;
  // Otherwise a power loss could bring a segment back without the cursor that says it is delivered.
  disk_->sync_folder(folder_);
  disk_->remove(folder_ + "/cursor");
  disk_->remove(folder_);
}

}  // namespace rollway::storage
