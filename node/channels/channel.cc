#include "node/channels/channel.h"

#include <algorithm>

#include "shared/log/log.h"

namespace rollway::channels {
namespace {

// The memory of a file channel: what waits to be written, and what is read or kept for its sinks.
constexpr uint64_t kWriteBuffer = 3 * kMiB;
constexpr uint64_t kWindow = 4 * kMiB;
constexpr size_t kReadSize = 512 * kKiB;
constexpr uint64_t kMaxSegmentSize = 8 * kMiB;
constexpr Millis kCheckpointDelay = 500ms;

}  // namespace

Channel::Channel(Node& node, const std::string& topology, const std::string& name, EventCounters& counters,
                 Events events)
    : node_(node),
      label_(fmt::format("{}: channels.{}", topology, name)),
      counters_(counters),
      events_(std::move(events)),
      log_(node, channel_folder(node.settings.data_dir, topology, name)),
      capacity_(kWindow),
      unread_{log_.begin()},
      saved_begin_(log_.begin()),
      saved_end_(log_.end()),
      writing_(node.loop, label_),
      reading_(node.loop, label_),
      checkpointing_(node.loop, label_),
      progress_timer_(node.loop, [this] { write_progress(); }),
      checkpoint_timer_(node.loop) {
  log_.allow_reserve(false);
  counters_.in += queued();
  has_news_ = has_unread();
  if (log_.bytes() > 0 || has_news_) wake();
}

Channel::~Channel() {
  if (delivered() == saved_begin_) return;
  try {
    log_.run_now([this](storage::SegmentLog& log) { log.release(delivered()); });
  } catch (const Error& error) {
    log::warning("{}; some events may repeat", error.what());
  }
}

void Channel::configure(const Json& options) {
  is_durable_ = options["type"].text() == "file";
  capacity_ = options["capacity"].integer();
  compression_ = options["compression"].text() == "lz4" ? wire::Compression::kLz4 : wire::Compression::kNone;
  has_news_ = queued() > 0;
  wake();
}

uint64_t Channel::used() const { return unsaved_bytes_ + (is_durable_ ? log_.bytes() : 0); }

uint64_t Channel::memory_limit() const { return is_durable_ ? std::min(capacity_, kWriteBuffer) : capacity_; }

bool Channel::has_write_room() const {
  has_refused_ |= unsaved_bytes_ >= kWriteBuffer;
  return unsaved_bytes_ < kWriteBuffer;
}

bool Channel::has_room() const {
  if (is_saving_) return has_write_room();
  // A memory channel that is being stranded writes all that comes, and its capacity does not count the disk.
  const bool has_room =
      used() < capacity_ && (is_durable_ ? unsaved_bytes_ < kWriteBuffer : on_stranded_.empty());
  has_refused_ |= !has_room;
  return has_room;
}

void Channel::put(BatchPtr batch, Callback on_safe, std::shared_ptr<SourceCopy> copy) {
  auto entry = std::make_shared<Entry>(
      Entry{.batch = std::move(batch), .on_safe = std::move(on_safe), .copy = std::move(copy)});
  if (entry->batch->events.empty()) return acknowledge(*entry);
  count(*entry, +1);
  back_.push_back(std::move(entry));
  has_news_ |= can_lend_from_back();
  wake();
}

std::optional<Delivery> Channel::take() {
  if (ready_.empty() && !back_.empty() && can_lend_from_back()) {
    add_to_front(std::move(back_.front()));
    back_.pop_front();
  }
  // Read ahead, so that the next batch is there when it is asked for.
  if (ready_.size() <= 2 && has_unread()) {
    wants_reading_ = true;
    read();
  }
  if (ready_.empty()) return std::nullopt;
  const uint64_t id = ready_.extract(ready_.begin()).value();
  return Delivery{id, front_.at(id)->batch};
}

void Channel::settle(uint64_t id, BatchPtr rest) {
  if (settle_left(id, rest)) return;
  const auto found = front_.find(id);
  ROLLWAY_CHECK(found != front_.end() && !ready_.contains(id));
  Entry& entry = *found->second;
  count(entry, -1);
  if (rest && !rest->events.empty()) {
    entry.batch = std::move(rest);
    count(entry, +1);
    ready_.insert(id);
    has_news_ = true;
  } else {
    entry.batch = nullptr;
    acknowledge(entry);
    if (entry.position) progress_timer_.request();
    front_.erase(found);
  }
  wake();
}

void Channel::strand(Callback done) {
  on_stranded_.push_back(std::move(done));
  wake();
}

void Channel::close(Callback done) {
  on_closed_.push_back(std::move(done));
  wake();
}

uint64_t Channel::discard() {
  const uint64_t before = queued();
  unread_ = {log_.end()};
  while (const std::optional<Delivery> delivery = take()) settle(delivery->id, nullptr);
  const uint64_t events = before - queued();
  if (events > 0) counters_.dropped["discarded"] += events;
  wake();
  return events;
}

uint64_t Channel::queued() const {
  return cached_events_ + (log_.end() - unread_.sequence) + unsaved_events_ + left_events_;
}

void Channel::report(status::Channel& status) const {
  status.queued = queued();
  if (must_write()) status.unsaved = unsaved_events_;
  status.used = used();
  status.capacity = capacity_;
  status.memory_bytes = unsaved_bytes_ + cached_bytes_;
  if (is_durable_ || log_.bytes() > 0) status.disk_bytes = log_.bytes();
  status.damaged = lost_events_;
  for (const storage::DiskRetry* retry : {&checkpointing_, &reading_, &writing_}) retry->report(status);
}

void Channel::count(const Entry& entry, int sign) {
  (entry.position ? cached_events_ : unsaved_events_) += sign * entry.batch->events.size();
  (entry.position ? cached_bytes_ : unsaved_bytes_) += sign * entry.batch->footprint();
}

void Channel::add_to_front(EntryPtr entry) {
  entry->has_left_back = true;
  ready_.insert(ready_.end(), next_id_);
  front_.emplace_hint(front_.end(), next_id_++, std::move(entry));
}

void Channel::acknowledge(Entry& entry) {
  if (entry.on_safe) node_.loop.post(std::exchange(entry.on_safe, nullptr));
}

bool Channel::can_lend_from_back() const {
  // A batch that follows one that was left to its source would repeat.
  return !has_unread() && left_events_ == 0 && (!(is_durable_ || is_saving_) || writing_.is_active());
}

// In the front, those on disk come before those that are not.
uint64_t Channel::delivered() const {
  const Entry* oldest = front_.empty() ? nullptr : front_.begin()->second.get();
  return oldest != nullptr && oldest->position ? oldest->position->sequence : unread_.sequence;
}

uint64_t Channel::window() const { return is_durable_ ? kWindow : std::min(kWindow, capacity_); }

// Space comes back a segment at a time, so a small channel has small segments.
uint64_t Channel::segment_size() const {
  return is_durable_ ? std::min(capacity_ / 8, kMaxSegmentSize) : kMaxSegmentSize;
}

void Channel::wake() {
  if (!std::exchange(is_awake_, true)) node_.loop.post(lifetime_.guard([this] { step(); }));
}

void Channel::step() {
  is_awake_ = false;
  write();
  read();
  if (!on_stranded_.empty() && unsaved_events_ == 0 && !is_writing_) finish_stranding();
  if (on_stopped_ && unsaved_events_ == 0 && !is_writing_) finish_stop(std::nullopt);
  plan_checkpoint();

  // Either callback may destroy the channel.
  auto tell_room = lifetime_.guard([this] {
    if (!std::exchange(has_refused_, false) || !has_room() || !events_.on_room) return;
    Callback(events_.on_room)();
  });
  if (std::exchange(has_news_, false) && events_.on_data) Callback(events_.on_data)();
  tell_room();
}

// Half the buffer at most, so that sources fill the other half during the sync.
std::vector<Channel::EntryPtr> Channel::next_group() const {
  std::vector<EntryPtr> group;
  const uint64_t limit = std::min(kWriteBuffer / 2, segment_size());
  uint64_t bytes = 0;
  const auto add = [&](const EntryPtr& entry) {
    group.push_back(entry);
    bytes += entry->batch->footprint();
    return bytes < limit;
  };
  auto lent = front_.end();
  while (lent != front_.begin() && !std::prev(lent)->second->position) --lent;
  for (; lent != front_.end(); ++lent) {
    if (!add(lent->second)) return group;
  }
  for (const EntryPtr& entry : back_) {
    if (!add(entry)) break;
  }
  return group;
}

void Channel::write() {
  if (is_writing_ || writing_.is_waiting() || has_given_up_) return;
  if (is_saving_) leave_to_sources();
  if (!must_write() || unsaved_events_ == 0) return writing_.clear();
  const std::vector<EntryPtr> group = next_group();
  std::vector<storage::LoggedBatch> batches;
  batches.reserve(group.size());
  for (const EntryPtr& entry : group) batches.push_back({entry->batch});
  const auto positions = std::make_shared<std::vector<storage::LogPosition>>();
  is_writing_ = true;
  // What a stop saves may have to fit into the disk reserve.
  const wire::Compression compression = is_saving_ ? wire::Compression::kLz4 : compression_;
  const bool is_last_try = on_stopped_ != nullptr;
  log_.run([positions, batches = std::move(batches), compression, size = segment_size()](
               storage::SegmentLog& log) { *positions = log.append(batches, compression, size); },
           [this, group, positions, is_last_try](const std::optional<Error>& failure) {
             is_writing_ = false;
             has_news_ = true;
             wake();
             if (failure && on_stopped_) {
               if (is_last_try) finish_stop(failure);
               return;
             }
             if (failure) return writing_.fail(*failure, [this] { wake(); });
             writing_.clear();
             finish_write(group, *positions);
           });
}

void Channel::finish_write(const std::vector<EntryPtr>& group,
                           const std::vector<storage::LogPosition>& positions) {
  for (size_t i = 0; i < group.size(); ++i) {
    Entry& entry = *group[i];
    const bool is_next = unread_.sequence == positions[i].sequence;
    if (entry.batch) count(entry, -1);
    entry.position = positions[i];
    acknowledge(entry);
    if (!entry.has_left_back) {
      back_.pop_front();
      if (is_next && cached_bytes_ < window()) add_to_front(group[i]);
    }
    if (entry.has_left_back && entry.batch) count(entry, +1);
    if (is_next) unread_ = positions[entry.has_left_back ? i + 1 : i];
    // It was delivered while it was being written.
    if (!entry.batch) progress_timer_.request();
  }
}

void Channel::read() {
  if (!wants_reading_ || is_reading_ || reading_.is_waiting() || cached_bytes_ >= window()) return;
  wants_reading_ = false;
  if (!has_unread()) return reading_.clear();
  const auto result = std::make_shared<storage::ReadResult>();
  is_reading_ = true;
  log_.run(
      [result, from = unread_](storage::SegmentLog& log) {
        *result = log.read(from, kReadSize);
        for (const storage::DamagedRange& damage : result->damage) log.quarantine(damage);
      },
      [this, result, from = unread_](const std::optional<Error>& failure) {
        is_reading_ = false;
        wants_reading_ = failure.has_value();
        if (failure) return reading_.fail(*failure, [this] { wake(); });
        reading_.clear();
        // Stranding and discarding move the place.
        if (unread_.sequence == from.sequence) finish_read(*result);
        has_news_ = true;
        wake();
      });
}

void Channel::finish_read(storage::ReadResult& result) {
  for (storage::LoggedBatch& logged : result.batches) {
    auto entry = std::make_shared<Entry>(Entry{std::move(logged.batch), nullptr, logged.position});
    count(*entry, +1);
    add_to_front(std::move(entry));
  }
  unread_ = result.next;
  if (result.lost() > 0) counters_.dropped["damaged"] += result.lost();
  lost_events_ += result.lost();
}

// Gives back the memory of every batch that can be read again just as it is.
void Channel::finish_stranding() {
  while (!front_.empty()) {
    const auto [id, entry] = *front_.rbegin();
    if (!ready_.contains(id) || entry->position->sequence + entry->batch->events.size() != unread_.sequence)
      break;
    count(*entry, -1);
    unread_ = *entry->position;
    ready_.erase(id);
    front_.erase(id);
  }
  for (Callback& done : std::exchange(on_stranded_, {})) {
    if (done) node_.loop.post(std::move(done));
  }
}

void Channel::write_progress() {
  if (is_tidying_ || delivered() <= std::max(written_begin_, saved_begin_)) return;
  try {
    log_.write_progress(delivered());
    written_begin_ = delivered();
  } catch (const Error& error) {
    // The next checkpoint writes to the same file, and shows its failure in status.
    log::debug("{}: {}", label_, error.what());
  }
}

void Channel::plan_checkpoint() {
  if (is_checkpointing_) return;
  if (!on_closed_.empty() && !is_writing_) return checkpoint();
  const bool frees_space = delivered() != saved_begin_ || (delivered() == log_.end() && log_.bytes() > 0);
  if (checkpointing_.is_waiting() || (!frees_space && log_.end() == saved_end_)) return;
  const bool needs_space = writing_.is_active() || (is_durable_ && used() >= capacity_);
  if (frees_space && needs_space) return checkpoint();
  if (!checkpoint_timer_.is_pending()) checkpoint_timer_.start(kCheckpointDelay, [this] { checkpoint(); });
}

void Channel::checkpoint() {
  checkpoint_timer_.cancel();
  std::vector<Callback> closers = is_writing_ ? std::vector<Callback>() : std::exchange(on_closed_, {});
  const auto tell_closed = [this, closers] {
    for (const Callback& done : closers) node_.loop.post(done);
  };
  // A channel that has nothing on disk need not start the disk's threads.
  if (log_.end() == 0 && log_.bytes() == 0) return tell_closed();
  is_checkpointing_ = true;
  is_tidying_ = !closers.empty();
  log_.run(
      [sequence = delivered(), is_closing = is_tidying_](storage::SegmentLog& log) {
        log.release(sequence);
        if (is_closing) log.remove_if_empty();
      },
      [this, tell_closed](const std::optional<Error>& failure) {
        is_checkpointing_ = is_tidying_ = false;
        wake();
        tell_closed();
        if (failure) return checkpointing_.fail(*failure, [this] { wake(); });
        checkpointing_.clear();
        saved_begin_ = log_.begin();
        saved_end_ = log_.end();
      });
}

std::string channel_folder(const std::string& data_dir, const std::string& topology,
                           const std::string& name) {
  return fmt::format("{}/channels/{}/{}", data_dir, topology, name);
}

std::vector<std::string> stored_channels(const std::string& data_dir, const std::string& topology) {
  std::vector<std::string> names = storage::list_named_folders(channel_folder(data_dir, topology, ""));
  std::erase_if(names, [&](const std::string& name) {
    return !storage::SegmentLog::has_segments(channel_folder(data_dir, topology, name));
  });
  return names;
}

std::vector<std::string> stored_topologies(const std::string& data_dir) {
  std::vector<std::string> names = storage::list_named_folders(data_dir + "/channels");
  std::erase_if(names, [&](const std::string& name) { return stored_channels(data_dir, name).empty(); });
  return names;
}

}  // namespace rollway::channels
