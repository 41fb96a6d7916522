#include "node/sinks/objects/staging_files.h"

#include "shared/base/digits.h"
#include "shared/wire/batch_encoding.h"

namespace rollway::sinks::objects {

uint64_t StagingFiles::bytes_from(uint32_t segment) const {
  uint64_t bytes = 0;
  for (auto entry = sizes_.lower_bound(segment); entry != sizes_.end(); ++entry) bytes += entry->second;
  return bytes;
}

void StagingFiles::open(const std::function<void(uint32_t, const storage::Record&)>& visit) {
  for (const std::string& name : list_folder(folder_)) {
    const std::string path = folder_ + "/" + name;
    if (name.ends_with(".tmp")) disk_->remove(path);
    const std::optional<uint32_t> segment = parse_number<uint32_t>(name.substr(0, name.find('.')));
    if (!segment || path != segment_path(folder_, *segment)) continue;
    storage::RecordReader reader(path, 0);
    while (const std::optional<storage::Record> record = reader.next()) visit(*segment, *record);
    sizes_[*segment] = reader.offset();
    current_ = *segment + 1;
  }
}

Chunk StagingFiles::begin(uint64_t segment_size) {
  buffer_.clear();
  if (sizes_.contains(current_) && (!file_ || sizes_[current_] >= segment_size)) {
    file_.reset();
    ++current_;
  }
  return {current_, static_cast<uint32_t>(bytes_from(current_))};
}

Chunk StagingFiles::add(const StagedRecord& record, const Batch* batch) {
  const size_t start = buffer_.size();
  const Chunk chunk{current_, static_cast<uint32_t>(bytes_from(current_) + start), record.events,
                    static_cast<uint32_t>(batch != nullptr ? batch->events.size() : 0)};
  buffer_.resize(start + storage::kRecordHeaderSize);
  record.append_to(buffer_);
  if (batch != nullptr) wire::encode_batch(*batch, wire::Compression::kLz4, buffer_);
  const std::string_view body = std::string_view(buffer_).substr(start + storage::kRecordHeaderSize);
  storage::store_record_header({.offset = chunk.offset, .events = chunk.events, .body = body},
                               buffer_.data() + start);
  return chunk;
}

void StagingFiles::commit(bool syncs) {
  const std::string bytes = std::exchange(buffer_, {});
  if (bytes.empty()) return;
  if (!file_) {
    disk_->make_folders(folder_, 0700);
    storage::DiskFile file = disk_->create(segment_path(folder_, current_));
    disk_->sync_folder(folder_);
    file_ = std::move(file);
  }
  uint64_t& size = sizes_[current_];
  try {
    disk_->write(*file_, size, bytes);
    if (syncs) disk_->sync(*file_);
  } catch (const Error&) {
    // If the file cannot be cut back, it is written no more. What it keeps of this write can only repeat.
    storage::DiskFile file = *std::exchange(file_, std::nullopt);
    disk_->truncate(file, size);
    file_ = std::move(file);
    throw;
  }
  size += bytes.size();
}

// Oldest first, since a mark always follows the chunks that it speaks of.
void StagingFiles::remove_before(std::optional<uint32_t> segment) {
  if (!segment) file_.reset();
  while (!sizes_.empty() && (!segment || sizes_.begin()->first < *segment)) {
    disk_->remove(segment_path(folder_, sizes_.begin()->first));
    sizes_.erase(sizes_.begin());
  }
  if (!segment) disk_->remove(folder_);
}

}  // namespace rollway::sinks::objects
