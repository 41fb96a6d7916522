#include "node/channels/dead_letter_queue.h"

#include <algorithm>

#include "shared/base/hash.h"

namespace rollway::channels {
namespace {

constexpr size_t kReplayPart = 512 * kKiB;
constexpr size_t kMaxDetail = 1000;
// The blocks of its folder, its cursor and its last segment, so that the quota also bounds how many there
// are.
constexpr uint64_t kShelfOverhead = 12 * kKiB;

}  // namespace

QueueLabel QueueLabel::from_json(const Json& note) {
  return {{note["topology"].text(), note["channel"].text(), note["source"].text()},
          note["reason"].text(),
          note["awaits"].text()};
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
    : node_(node),
      on_change_(std::move(on_change)),
      spool_(node, folder),
      writing_(node.loop, "dead letters") {
  if (label != nullptr) {
    label_ = *label;
  } else {
    spool_.run_now([this](storage::SegmentLog& log) { find_label(log); });
  }
}

void DeadLetterQueue::find_label(storage::SegmentLog& log) {
  const storage::Reading oldest = log.read({}, 1);
  if (!oldest.batches.empty()) {
    label_ = QueueLabel::from_json(Json::parse(oldest.batches.front().note));
    return;
  }
  for (const storage::Damage& damage : oldest.damage) log.set_aside(damage);
  log.release(log.end());
  log.tidy();
  on_change_(oldest.lost());
}

uint64_t DeadLetterQueue::bytes() const {
  return is_unused() ? 0 : kShelfOverhead + spool_.bytes() + unwritten_bytes_;
}

void DeadLetterQueue::put(BatchPtr batch, const std::string& detail, Callback on_safe) {
  Json note = label_.to_json();
  note.set("detail", detail.substr(0, kMaxDetail));
  note.set("time", epoch_millis());
  const size_t bytes = wire::weigh_batch(*batch);
  unwritten_.push_back({{std::move(batch), note.dump()}, std::move(on_safe), bytes});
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
  spool_.run([group = std::move(group), segment_size](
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
               spool_.run([](storage::SegmentLog& log) { log.release(log.begin()); }, [](const auto&) {});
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
  release(spool_.end(), [this] { finish({}); });
}

void DeadLetterQueue::replay(Done done) {
  begin_clearing(std::move(done));
  clear_end_ = spool_.end();
  cleared_ = 0;
  part_.next = {spool_.begin()};
  replay_more();
}

bool DeadLetterQueue::is_replaying(const Batch& batch) const {
  return std::any_of(part_.batches.begin(), part_.batches.end(), [&](const storage::LoggedBatch& logged) {
    return logged.batch->received == batch.received && logged.batch->origin == batch.origin;
  });
}

void DeadLetterQueue::replay_more() {
  if (refusal_ || part_.next.sequence >= clear_end_) return finish(std::exchange(refusal_, {}));
  const auto reading = std::make_shared<storage::Reading>();
  spool_.run(
      [reading, from = part_.next](storage::SegmentLog& log) {
        *reading = log.read(from, kReplayPart);
        for (const storage::Damage& damage : reading->damage) log.set_aside(damage);
      },
      clearing_->guard([this, reading](const std::optional<Error>& failure) {
        if (failure) return finish(failure);
        part_ = std::move(*reading);
        offer();
      }));
}

void DeadLetterQueue::offer() {
  using enum DeadLetters::Offer;
  size_t index = 0;
  unsafe_ = 1;
  // Letters that came back during this replay stay, or it would never end.
  for (; index < part_.batches.size() && part_.batches[index].place.sequence < clear_end_; ++index) {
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
  if (index < part_.batches.size()) part_.next = part_.batches[index].place;
  count_safe();
}

void DeadLetterQueue::count_safe() {
  if (--unsafe_ > 0) return;
  part_.batches.clear();
  on_change_(part_.lost());
  release(part_.next.sequence, [this] { replay_more(); });
}

void DeadLetterQueue::release(uint64_t sequence, Callback then) {
  spool_.run(
      [sequence](storage::SegmentLog& log) {
        log.release(sequence);
        log.tidy();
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
