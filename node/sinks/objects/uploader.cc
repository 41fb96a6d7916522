#include "node/sinks/objects/uploader.h"

#include <algorithm>

namespace rollway::sinks::objects {
namespace {

using enum UploadResult::Kind;

// Object stores fail a request now and then, and expect a retry. So one failure is no trouble.
constexpr size_t kFailuresForTrouble = 2;
constexpr Millis kMaxThrottledTime = 5s;
// A refusal must last this long, in case permissions are just being changed.
constexpr Millis kMinRefusalTime = 5s;
constexpr size_t kPiecesBeforeGrowth = 2;
constexpr size_t kMaxRefusalsInRush = 16;

}  // namespace

Uploader::Uploader(Node& node, Owner& owner, std::string folder)
    : node_(node),
      owner_(owner),
      folder_(std::move(folder)),
      worker_(node.cpu, node.cpu.size()),
      aside_timer_(node.loop),
      pause_timer_(node.loop),
      deferred_step_(node.loop, [this] { step(); }) {}

void Uploader::set_destination(std::shared_ptr<const Destination> destination) {
  destination_ = std::move(destination);
  partitioner_.emplace(*destination_);
  const catalog::HttpClientOptions& client = destination_->options.client;
  concurrency_.emplace(client.max_concurrency, 0ms);
  backoff_ = {100ms, client.max_backoff};
  aside_backoff_ = {1s, std::max<Millis>(client.max_backoff, 1s)};
  paused_until_ = {};
  failures_ = 0;
  throttled_since_.reset();
  failure_ = refusal_ = std::nullopt;
  stored_before_destination_ = stored_;
  std::ranges::move(std::exchange(aside_, {}), std::back_inserter(waiting_));
  for (Task& task : waiting_) task = {std::move(task.object), task.done};
  for (Slot& slot : slots_) slot.task.refused.reset();
  deferred_step_.schedule();
}

void Uploader::add(ObjectTable::Sealed sealed) {
  waiting_.push_back({std::move(sealed.object), sealed.uploaded});
  deferred_step_.schedule();
}

void Uploader::stop() {
  waiting_.clear();
  aside_.clear();
  slots_.clear();
}

status::Requests Uploader::counts() const {
  status::Requests counts = counts_;
  counts.concurrency = concurrency_ ? concurrency_->value() : 0;
  return counts;
}

void Uploader::step() {
  if (const Millis left = std::chrono::ceil<Millis>(paused_until_ - now()); left > 0ms)
    return pause_timer_.start(left, [this] { step(); });
  // One more than can be in flight, so that the next object is compressed meanwhile.
  for (; !waiting_.empty() && slots_.size() <= concurrency_->value(); waiting_.pop_front())
    slots_.emplace_back().task = std::move(waiting_.front());
  size_t in_flight = std::ranges::count(slots_, Slot::State::kInFlight, &Slot::state);
  for (auto slot = slots_.begin(); slot != slots_.end(); ++slot) {
    if (slot->state == Slot::State::kEncoded && slot->destination != destination_)
      slot->state = Slot::State::kIdle;
    if (slot->state == Slot::State::kIdle) {
      slot->task.rejection || slot->task.object->layout != partitioner_->layout() ? move_out(slot)
                                                                                  : encode(slot);
    } else if (slot->state == Slot::State::kEncoded && in_flight < concurrency_->value()) {
      ++in_flight;
      upload(slot);
    }
  }
}

Piece Uploader::piece_of(const Task& task) const {
  const uint64_t end = std::min<uint64_t>(uint64_t{task.done} + task.piece_events, task.object->end_event());
  return {folder_, task.object, task.done, static_cast<uint32_t>(end)};
}

void Uploader::encode(Position slot) {
  slot->state = Slot::State::kWorking;
  slot->destination = destination_;
  slot->body = {};
  const Piece piece = piece_of(slot->task);
  const auto encoded = std::make_shared<EncodedPiece>();
  const auto work = [=, make_encoder = destination_->make_encoder, hashes = destination_->hashes_bodies,
                     is_cancelled = slot->is_cancelled] {
    *encoded = encode_piece(piece, *make_encoder(), hashes, *is_cancelled);
  };
  slot->job.start(worker_, work, [=, this](const std::optional<Error>& failure) {
    slot->state = Slot::State::kIdle;
    deferred_step_.schedule();
    if (failure) return back_off({kFailed, failure->what()}, now());
    if (encoded->lacks_space) {
      slot->task.piece_events = (piece.end - piece.first) / 2;
      return;
    }
    slot->task.damaged = encoded->damaged;
    if (encoded->events == 0) return advance(slot, piece.end);
    slot->body = std::move(encoded->body);
    slot->state = Slot::State::kEncoded;
  });
}

void Uploader::move_out(Position slot) {
  slot->state = Slot::State::kWorking;
  slot->body = {};
  const auto read = std::make_shared<ReadPiece>();
  const Piece piece = piece_of(slot->task);
  const auto on_moved = slot->lifetime.guard([=, this](bool is_safe) {
    if (!is_safe) return put_aside(slot);
    slot->task.damaged = read->damaged;
    // The rest of this piece is rejected too, and nothing beyond it.
    if (slot->task.rejection && read->end < piece.end) {
      slot->task.piece_events = piece.end - read->end;
    } else if (slot->task.rejection) {
      slot->task.rejection.reset();
      slot->task.piece_events = UINT32_MAX;
    }
    advance(slot, read->end);
  });
  slot->job.start(
      worker_, [=] { *read = read_piece(piece); },
      [=, this](const std::optional<Error>& failure) {
        if (failure) {
          slot->state = Slot::State::kIdle;
          return back_off({kFailed, failure->what()}, now());
        }
        if (!slot->task.rejection) return owner_.restage(std::move(read->batches), on_moved);
        std::vector<Rejection> rejections;
        for (BatchPtr& batch : std::exchange(read->batches, {}))
          rejections.push_back({*slot->task.rejection, std::move(batch)});
        owner_.reject(std::move(rejections), on_moved);
      });
}

void Uploader::upload(Position slot) {
  const Piece piece = piece_of(slot->task);
  const StagedObject& object = *piece.object;
  // Every set of events has a name of its own, since a name that exists counts as proof that they are stored.
  const bool is_whole = piece.first == 0 && piece.end == object.end_event();
  const std::string name =
      is_whole ? object.stem : fmt::format("{}-{:010}-{}", object.stem, piece.first, piece.end - piece.first);
  slot->state = Slot::State::kInFlight;
  ++counts_.sent;
  slot->request = slot->destination->store->upload(
      {object.partition, name, object.stem, slot->body},
      [this, slot, sent_at = now()](const UploadResult& result) { on_result(slot, result, sent_at); });
}

void Uploader::on_result(Position slot, const UploadResult& result, Instant sent_at) {
  const Piece piece = piece_of(slot->task);
  const uint32_t events = piece.end - piece.first;
  // The store is destroyed only after its callback has returned.
  node_.loop.post([destination = slot->destination] {});
  slot->state = Slot::State::kEncoded;
  deferred_step_.schedule();
  if (result.kind != kStored && slot->destination != destination_) return;
  if (result.kind == kFailed || result.kind == kThrottled ||
      (result.kind == kRefused && !partitioner_->has_fields()))
    return back_off(result, sent_at);
  if (slot->destination == destination_) {
    failures_ = 0;
    backoff_.reset();
    throttled_since_.reset();
    failure_.reset();
  }
  if (result.kind == kRefused) {
    on_refused(slot, result.detail);
  } else if (result.kind == kTooLarge) {
    slot->state = Slot::State::kIdle;
    slot->task.piece_events = std::max<uint32_t>(events / 2, 1);
    slot->task.stored_in_a_row = 0;
    if (events == 1) slot->task.rejection = {"too_large", result.detail};
  } else {
    ++stored_;
    if (slot->destination != destination_) ++stored_before_destination_;
    refusal_.reset();
    // Pieces may have had to shrink around one large event, so they grow again.
    if (++slot->task.stored_in_a_row >= kPiecesBeforeGrowth)
      slot->task.piece_events = std::min<uint64_t>(2 * uint64_t{events}, UINT32_MAX);
    concurrency_->note_success(sent_at, now(), slot->body.size, !waiting_.empty());
    advance(slot, piece.end);
  }
  owner_.on_uploader_change();
}

void Uploader::on_refused(Position slot, const std::string& detail) {
  ++counts_.failed;
  Task& task = slot->task;
  if (!task.refused) task.refused = {now(), stored_};
  const bool have_others_passed = stored_ > task.refused->second;
  if (have_others_passed && since(task.refused->first) >= kMinRefusalTime) {
    task.rejection = {"forbidden_path", detail};
    slot->state = Slot::State::kIdle;
    return;
  }
  if (!have_others_passed && !refusal_) refusal_ = detail;
  put_aside(slot);
  // If all is refused, thousands of objects must not be tried in a rush.
  if (!have_others_passed && aside_.size() > kMaxRefusalsInRush) paused_until_ = now() + 100ms;
}

void Uploader::back_off(const UploadResult& result, Instant sent_at) {
  ++(result.kind == kThrottled ? counts_.throttled : counts_.failed);
  concurrency_->note_overload(sent_at, now());
  Millis delay = result.retry_after.value_or(0ms);
  if (sent_at >= paused_at_) {
    paused_at_ = now();
    delay = std::max(delay, backoff_.next());
    if (result.kind != kThrottled) ++failures_;
  }
  paused_until_ = std::max(paused_until_, now() + delay);
  if (result.kind == kThrottled && !throttled_since_) throttled_since_ = now();
  if (result.kind == kThrottled ? since(*throttled_since_) + delay >= kMaxThrottledTime
                                : failures_ >= kFailuresForTrouble)
    failure_ = result.detail;
  deferred_step_.schedule();
  owner_.on_uploader_change();
}

void Uploader::advance(Position slot, uint32_t done) {
  Task& task = slot->task;
  if (task.damaged > 0) owner_.note_damage(std::exchange(task.damaged, 0));
  owner_.note_uploaded(task.object->stem, task.done = done);
  slot->state = Slot::State::kIdle;
  slot->body = {};
  if (done >= task.object->end_event()) slots_.erase(slot);
  deferred_step_.schedule();
}

void Uploader::put_aside(Position slot) {
  aside_.push_back(std::move(slot->task));
  slots_.erase(slot);
  deferred_step_.schedule();
  if (aside_timer_.is_pending()) return;
  aside_timer_.start(aside_backoff_.next(), [this] {
    std::ranges::move(std::exchange(aside_, {}), std::back_inserter(waiting_));
    step();
  });
}

}  // namespace rollway::sinks::objects
