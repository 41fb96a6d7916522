#include "node/channels/file.h"

#include "shared/log/log.h"

namespace rollway::channels {
namespace {

using storage::SegmentLog;

constexpr size_t kReadSize = 512 * kKiB;
constexpr Millis kCheckpointDelay = 500ms;

}  // namespace

FileQueue::FileQueue(Node& node, const std::string& topology, const std::string& name, MemoryQueue& memory,
                     EventCounters& counters, Callback on_data, Callback on_change)
    : node_(node),
      label_(fmt::format("{}: channels.{}", topology, name)),
      memory_(memory),
      counters_(counters),
      on_data_(std::move(on_data)),
      on_change_(std::move(on_change)),
      log_(node, channel_folder(node.settings.data_dir, topology, name)) {}

FileQueue::~FileQueue() {
  if (delivered() == synced_begin_) return;
  try {
    log_.run_now([this](SegmentLog& log) { log.release(delivered()); });
  } catch (const Error& error) {
    log::warning("{}; some events may repeat", error.what());
  }
}

void FileQueue::write(uint64_t max_bytes, wire::Compression compression, uint64_t segment_size,
                      Completion done) {
  const std::vector<MemoryQueue::EntryPtr> entries = memory_.oldest_unsaved(max_bytes);
  std::vector<storage::LoggedBatch> batches;
  batches.reserve(entries.size());
  for (const auto& entry : entries) batches.push_back({entry->batch});
  is_writing_ = true;
  log_.call(
      [=, batches = std::move(batches)](SegmentLog& log) {
        return log.append(batches, compression, segment_size);
      },
      [this, entries, done = std::move(done)](const std::optional<Error>& failure, const auto& positions) {
        is_writing_ = false;
        on_data_();
        for (size_t i = 0; !failure && i < entries.size(); ++i) {
          // Only a batch with no unread events before it may stay in memory, or it would overtake them.
          const bool is_next = unread_.sequence == positions[i].sequence;
          memory_.mark_saved(entries[i], positions[i], is_next && has_cache_room());
          if (is_next) unread_ = positions[entries[i]->has_reached_front ? i + 1 : i];
          if (!entries[i]->batch) note_delivery();  // it was delivered during the write
        }
        done(failure);
      });
}

void FileQueue::read_ahead() {
  if (unread_events() == 0) return;
  is_read_wanted_ = true;
  resume_read();
}

void FileQueue::resume_read() {
  if (!is_read_wanted_ || is_reading_ || read_retry_.is_waiting() || !has_cache_room()) return;
  is_read_wanted_ = false;
  if (unread_events() == 0) return read_retry_.clear();
  is_reading_ = true;
  log_.call([from = unread_](SegmentLog& log) { return log.read_and_quarantine(from, kReadSize); },
            [this, from = unread_](const std::optional<Error>& failure, storage::ReadResult& result) {
              is_reading_ = false;
              is_read_wanted_ = failure.has_value();
              if (failure) return read_retry_.fail(*failure, on_change_);
              read_retry_.clear();
              // The result is stale if an eviction or a discard has moved the position meanwhile.
              if (unread_.sequence == from.sequence) finish_read(result);
              on_data_();
            });
}

void FileQueue::finish_read(storage::ReadResult& result) {
  for (storage::LoggedBatch& logged : result.batches)
    memory_.push({.batch = std::move(logged.batch), .position = logged.position});
  unread_ = result.next;
  if (result.lost > 0) counters_.dropped["damaged"] += result.lost;
  lost_events_ += result.lost;
}

void FileQueue::write_progress() {
  if (is_closing_ || delivered() <= cursor()) return;
  try {
    log_.write_progress(delivered());
    written_begin_ = delivered();
  } catch (const Error& error) {
    // The next checkpoint writes to the same file, and shows its failure in status.
    log::debug("{}: {}", label_, error.what());
  }
}

void FileQueue::schedule_checkpoint(bool needs_space) {
  if (is_checkpointing_) return;
  if (!on_closed_.empty() && !is_writing_) return checkpoint();
  const bool frees_space = delivered() != synced_begin_ || (delivered() == log_.end() && bytes() > 0);
  if (checkpoint_retry_.is_waiting() || (!frees_space && log_.end() == synced_end_)) return;
  if (frees_space && needs_space) return checkpoint();
  if (!checkpoint_timer_.is_pending()) checkpoint_timer_.start(kCheckpointDelay, [this] { checkpoint(); });
}

void FileQueue::checkpoint() {
  checkpoint_timer_.cancel();
  const std::vector<Callback> waiters = is_writing_ ? std::vector<Callback>() : std::exchange(on_closed_, {});
  const auto notify_closed = [this, waiters] {
    for (const Callback& done : waiters) node_.loop.post(done);
  };
  // A channel that has nothing on disk need not start the disk workers.
  if (log_.end() == 0 && bytes() == 0) return notify_closed();
  is_checkpointing_ = true;
  is_closing_ = !waiters.empty();
  log_.run(
      [sequence = delivered(), is_closing = is_closing_](SegmentLog& log) {
        log.release(sequence);
        if (is_closing) log.remove_if_empty();
      },
      [this, notify_closed](const std::optional<Error>& failure) {
        is_checkpointing_ = is_closing_ = false;
        on_change_();
        notify_closed();
        if (failure) return checkpoint_retry_.fail(*failure, on_change_);
        checkpoint_retry_.clear();
        synced_begin_ = log_.begin();
        synced_end_ = log_.end();
      });
}

void FileQueue::report_unsaved_cursor() const {
  if (!checkpoint_retry_.is_active() || delivered() <= cursor()) return;
  node_.report_unsaved(Error("{}: its cursor was not saved: {}; the next start repeats {} events", label_,
                             checkpoint_retry_.failure()->what(), delivered() - cursor()));
}

void FileQueue::report(status::Channel& status) const {
  status.damaged = lost_events_;
  checkpoint_retry_.report(status);
  read_retry_.report(status);
}

std::string channel_folder(const std::string& data_dir, const std::string& topology,
                           const std::string& name) {
  return fmt::format("{}/channels/{}/{}", data_dir, topology, name);
}

std::vector<std::string> stored_channels(const std::string& data_dir, const std::string& topology) {
  std::vector<std::string> names = storage::list_named_folders(channel_folder(data_dir, topology, ""));
  std::erase_if(names, [&](const std::string& name) {
    return !SegmentLog::has_segments(channel_folder(data_dir, topology, name));
  });
  return names;
}

std::vector<std::string> stored_topologies(const std::string& data_dir) {
  std::vector<std::string> names = storage::list_named_folders(data_dir + "/channels");
  std::erase_if(names, [&](const std::string& name) { return stored_channels(data_dir, name).empty(); });
  return names;
}

}  // namespace rollway::channels
