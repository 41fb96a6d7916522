#include "node/channels/dead_letter_queue.h"

#include <algorithm>

#include "shared/base/hash.h"

namespace rollway::channels {
namespace {

using storage::SegmentLog;

constexpr size_t kReplayChunkSize = 512 * kKiB;
constexpr size_t kMaxDetailSize = 1000;
// The blocks of a queue's folder, cursor and last segment. It makes the quota bound the number of queues too.
constexpr uint64_t kQueueOverhead = 12 * kKiB;

}  // namespace

std::string DeadLetterLabel::folder_name() const {
  return fmt::format("{:016x}", checksum(to_json(*this).dump()));
}

DeadLetterQueue::DeadLetterQueue(Node& node, const std::string& folder, const DeadLetterLabel* label,
                                 const DeadLetters::Replayer& replayer, OnChange on_change)
    : node_(node), replayer_(replayer), on_change_(std::move(on_change)), log_(node, folder) {
  if (label != nullptr) {
    label_ = *label;
  } else {
    log_.run_now([this](SegmentLog& log) { load_label(log); });
  }
}

void DeadLetterQueue::load_label(SegmentLog& log) {
  const storage::ReadResult oldest = log.read({}, 1);
  if (!oldest.batches.empty()) {
    label_ = from_json<DeadLetterLabel>(Json::parse(oldest.batches.front().metadata));
    label_.detail.reset();
    label_.time.reset();
    return;
  }
  log.quarantine(oldest);
  log.release(log.end());
  log.remove_if_empty();
  on_change_(oldest.lost);
}

uint64_t DeadLetterQueue::bytes() const {
  return is_unused() ? 0 : kQueueOverhead + log_.bytes() + unwritten_bytes_;
}

void DeadLetterQueue::put(BatchPtr batch, const std::string& detail, Callback on_safe) {
  DeadLetterLabel metadata = label_;
  metadata.detail = detail.substr(0, kMaxDetailSize);
  metadata.time = epoch_millis();
  const size_t bytes = wire::weigh_batch(*batch);
  unwritten_.push_back({{std::move(batch), to_json(metadata).dump()}, std::move(on_safe), bytes});
  unwritten_bytes_ += bytes;
  write();
}

void DeadLetterQueue::write() {
  if (is_writing_ || write_retry_.is_waiting() || unwritten_.empty()) return;
  std::vector<storage::LoggedBatch> batches;
  batches.reserve(unwritten_.size());
  for (const Unwritten& item : unwritten_) batches.push_back(item.logged);
  const uint64_t segment_size = std::min(node_.settings.dead_letter_quota / 16, 4 * kMiB);
  is_writing_ = true;
  log_.run([=, batches = std::move(batches)](
               SegmentLog& log) { log.append(batches, wire::Compression::kNone, segment_size); },
           [this, count = unwritten_.size()](const std::optional<Error>& failure) {
             is_writing_ = false;
             if (failure) return write_retry_.fail(*failure, [this] { write(); });
             write_retry_.clear();
             for (Unwritten& item : std::span(unwritten_).first(count)) {
               unwritten_bytes_ -= item.bytes;
               if (item.on_safe) node_.loop.post(std::move(item.on_safe));
             }
             unwritten_.erase(unwritten_.begin(), unwritten_.begin() + count);
             // With the end in the cursor, damage to the last batch is not taken for a torn write.
             log_.run([](SegmentLog& log) { log.release(log.begin()); }, [](const auto&) {});
             write();
             on_change_(0);
           });
}

void DeadLetterQueue::start_operation(Done done) {
  if (has_operation()) finish(Error("another command started to replay or discard these dead letters"));
  on_done_ = std::move(done);
  operation_.emplace();
}

void DeadLetterQueue::discard(Done done) {
  start_operation(std::move(done));
  done_events_ = events();
  release(log_.end(), [this] { finish({}); });
}

void DeadLetterQueue::replay(Done done) {
  start_operation(std::move(done));
  // Events that are rejected again during this replay stay in the queue, or the replay would never end.
  replay_end_ = log_.end();
  done_events_ = 0;
  chunk_.next = {log_.begin()};
  read_chunk();
}

bool DeadLetterQueue::is_replaying(const Batch& batch) const {
  return std::ranges::any_of(chunk_.batches, [&](const storage::LoggedBatch& logged) {
    return logged.batch->received == batch.received && logged.batch->origin == batch.origin;
  });
}

void DeadLetterQueue::read_chunk() {
  if (replay_failure_ || chunk_.next.sequence >= replay_end_)
    return finish(std::exchange(replay_failure_, {}));
  log_.call([from = chunk_.next](SegmentLog& log) { return log.read_and_quarantine(from, kReplayChunkSize); },
            operation_->guard([this](const std::optional<Error>& failure, storage::ReadResult& result) {
              if (failure) return finish(failure);
              chunk_ = std::move(result);
              replay_chunk();
            }));
}

void DeadLetterQueue::replay_chunk() {
  const DeadLetterOrigin origin{label_.topology, label_.channel, label_.source};
  const Callback on_safe = operation_->guard([this] { acknowledge(); });
  unacknowledged_ = 1;  // for this call, so that the chunk outlives the loop
  auto next = chunk_.batches.begin();
  for (; next != chunk_.batches.end() && next->position.sequence < replay_end_; ++next) {
    if (!replayer_ || replayer_(origin, next->batch, on_safe) == DeadLetters::ReplayResult::kNotRunning) {
      replay_failure_ = Error("the {} {}/{} does not run; start it, or discard its dead letters",
                              origin.channel.empty() ? "source" : "channel", origin.topology,
                              origin.channel.empty() ? origin.source : origin.channel);
      break;
    }
    ++unacknowledged_;
    done_events_ += next->batch->events.size();
  }
  if (next != chunk_.batches.end()) chunk_.next = next->position;
  acknowledge();
}

void DeadLetterQueue::acknowledge() {
  if (--unacknowledged_ > 0) return;
  chunk_.batches.clear();
  on_change_(chunk_.lost);
  release(chunk_.next.sequence, [this] { read_chunk(); });
}

void DeadLetterQueue::release(uint64_t sequence, Callback then) {
  log_.run(
      [sequence](SegmentLog& log) {
        log.release(sequence);
        log.remove_if_empty();
      },
      operation_->guard([this, then = std::move(then)](const std::optional<Error>& failure) {
        if (failure) return finish(failure);
        on_change_(0);
        then();
      }));
}

void DeadLetterQueue::finish(const std::optional<Error>& failure) {
  replay_failure_.reset();
  operation_.reset();
  chunk_ = {};
  node_.loop.post(std::bind_front(std::exchange(on_done_, nullptr), done_events_, failure));
  on_change_(0);
}

}  // namespace rollway::channels
