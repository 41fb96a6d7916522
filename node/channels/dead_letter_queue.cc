#include "node/channels/dead_letter_queue.h"

#include <algorithm>

#include "shared/base/hash.h"

namespace rollway::channels {
namespace {

constexpr size_t kReplayPart = 512 * kKiB;
constexpr size_t kMaxDetail = 1000;
// The blocks of its folder, its cursor and its last segment, so that the quota also bounds how many there
// are.
constexpr uint64_t kQueueOverhead = 12 * kKiB;

}  // namespace

QueueLabel QueueLabel::from_json(const Json& metadata) {
  return {{metadata["topology"].text(), metadata["channel"].text(), metadata["source"].text()},
          metadata["reason"].text(),
          metadata["awaits"].text()};
}

Json QueueLabel::to_json() const {
  Json json = Json::object({{"topology", origin.topology}});
  if (!origin.channel.empty()) json.set("channel", origin.channel);
  if (!origin.source.empty()) json.set("source", origin.source);
  json.set("reason", reason);
  if (!awaits.empty()) json.set("awaits", awaits);
  return json;
}

std::string QueueLabel::folder_name() const { return fmt::format("{:016x}", checksum(to_json().dump())); }

DeadLetterQueue::DeadLetterQueue(Node& node, const std::string& folder, const QueueLabel* label,
                                 OnChange on_change)
    : node_(node), on_change_(std::move(on_change)), log_(node, folder), writing_(node.loop, "dead letters") {
  if (label != nullptr) {
    label_ = *label;
  } else {
    log_.run_now([this](storage::SegmentLog& log) { find_label(log); });
  }
}

void DeadLetterQueue::find_label(storage::SegmentLog& log) {
  const storage::ReadResult oldest = log.read({}, 1);
  if (!oldest.batches.empty()) {
    label_ = QueueLabel::from_json(Json::parse(oldest.batches.front().metadata));
    return;
  }
  for (const storage::DamagedRange& damage : oldest.damage) log.quarantine(damage);
  log.release(log.end());
  log.remove_if_empty();
  on_change_(oldest.lost());
}

uint64_t DeadLetterQueue::bytes() const {
  return is_unused() ? 0 : kQueueOverhead + log_.bytes() + unwritten_bytes_;
}

void DeadLetterQueue::put(BatchPtr batch, const std::string& detail, Callback on_safe) {
  Json metadata = label_.to_json();
  metadata.set("detail", detail.substr(0, kMaxDetail));
  metadata.set("time", epoch_millis());
  const size_t bytes = wire::weigh_batch(*batch);
  unwritten_.push_back({{std::move(batch), metadata.dump()}, std::move(on_safe), bytes});
  unwritten_bytes_ += bytes;
  write();
}

void DeadLetterQueue::write() {
  if (is_writing_ || writing_.is_waiting() || unwritten_.empty()) return;
  std::vector<storage::LoggedBatch> group;
  group.reserve(unwritten_.size());
  for (const Unwritten& letter : unwritten_) group.push_back(letter.logged);
  const size_t count = group.size();
  const uint64_t segment_size = std::min(node_.settings.dead_letter_quota / 16, 4 * kMiB);
  is_writing_ = true;
  log_.run([group = std::move(group), segment_size](
               storage::SegmentLog& log) { log.append(group, wire::Compression::kNone, segment_size); },
           [this, count](const std::optional<Error>& failure) {
             is_writing_ = false;
             if (failure) return writing_.fail(*failure, [this] { write(); });
             writing_.clear();
             for (Unwritten& letter : std::span(unwritten_).first(count)) {
               unwritten_bytes_ -= letter.bytes;
               if (letter.on_safe) node_.loop.post(std::move(letter.on_safe));
             }
             unwritten_.erase(unwritten_.begin(), unwritten_.begin() + count);
             // With the end in the cursor, damage to the last letters is not taken for a torn write.
             log_.run([](storage::SegmentLog& log) { log.release(log.begin()); }, [](const auto&) {});
             write();
             on_change_(0);
           });
}

void DeadLetterQueue::begin_clearing(Done done) {
  if (is_clearing()) finish(Error("another command took these letters over"));
  on_cleared_ = std::move(done);
  clearing_.emplace();
}

void DeadLetterQueue::discard(Done done) {
  begin_clearing(std::move(done));
  cleared_ = events();
  release(log_.end(), [this] { finish({}); });
}

void DeadLetterQueue::replay(Done done) {
  begin_clearing(std::move(done));
  clear_end_ = log_.end();
  cleared_ = 0;
  part_.next = {log_.begin()};
  replay_more();
}

bool DeadLetterQueue::is_replaying(const Batch& batch) const {
  return std::any_of(part_.batches.begin(), part_.batches.end(), [&](const storage::LoggedBatch& logged) {
    return logged.batch->received == batch.received && logged.batch->origin == batch.origin;
  });
}

void DeadLetterQueue::replay_more() {
  if (refusal_ || part_.next.sequence >= clear_end_) return finish(std::exchange(refusal_, {}));
  const auto result = std::make_shared<storage::ReadResult>();
  log_.run(
      [result, from = part_.next](storage::SegmentLog& log) {
        *result = log.read(from, kReplayPart);
        for (const storage::DamagedRange& damage : result->damage) log.quarantine(damage);
      },
      clearing_->guard([this, result](const std::optional<Error>& failure) {
        if (failure) return finish(failure);
        part_ = std::move(*result);
        offer();
      }));
}

void DeadLetterQueue::offer() {
  using enum DeadLetters::Offer;
  size_t index = 0;
  unsafe_ = 1;
  // Letters that came back during this replay stay, or it would never end.
  for (; index < part_.batches.size() && part_.batches[index].position.sequence < clear_end_; ++index) {
    const BatchPtr& batch = part_.batches[index].batch;
    const auto answer =
        replayer_ ? replayer_(label_.origin, batch, clearing_->guard([this] { count_safe(); })) : kGone;
    if (answer == kGone) {
      const LetterOrigin& origin = label_.origin;
      refusal_ = Error("the {} {}/{} does not run; start it, or discard its letters",
                       origin.channel.empty() ? "source" : "channel", origin.topology,
                       origin.channel.empty() ? origin.source : origin.channel);
      break;
    }
    ++unsafe_;
    cleared_ += batch->events.size();
  }
  if (index < part_.batches.size()) part_.next = part_.batches[index].position;
  count_safe();
}

void DeadLetterQueue::count_safe() {
  if (--unsafe_ > 0) return;
  part_.batches.clear();
  on_change_(part_.lost());
  release(part_.next.sequence, [this] { replay_more(); });
}

void DeadLetterQueue::release(uint64_t sequence, Callback then) {
  log_.run(
      [sequence](storage::SegmentLog& log) {
        log.release(sequence);
        log.remove_if_empty();
      },
      clearing_->guard([this, then = std::move(then)](const std::optional<Error>& failure) {
        if (failure) return finish(failure);
        on_change_(0);
        then();
      }));
}

void DeadLetterQueue::finish(const std::optional<Error>& failure) {
  refusal_.reset();
  clearing_.reset();
  part_ = {};
  node_.loop.post(
      [done = std::exchange(on_cleared_, nullptr), events = cleared_, failure] { done(events, failure); });
  on_change_(0);
}

}  // namespace rollway::channels
