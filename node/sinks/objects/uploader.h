#pragma once

#include <deque>
#include <list>

#include "node/net/transport/cancellable_job.h"
#include "node/sinks/common/concurrency_limit.h"
#include "node/sinks/objects/object_body.h"
#include "node/sinks/objects/object_table.h"
#include "shared/base/backoff.h"

namespace rollway::sinks::objects {

// Takes sealed objects from the disk to the store, several at a time, and retries for as long as it takes.
//
// An object goes whole, or in consecutive pieces if it is too large for the store or for the disk's free
// space. Two kinds of object leave by another way: the events of one that was staged under another template
// are staged again, and those of one that the store refuses become dead letters.
class Uploader {
 public:
  // What it needs of its owner. None of these may call back from inside the call.
  class Owner {
   public:
    virtual ~Owner() = default;

    // The object's first `events` need the disk no more.
    virtual void note_uploaded(const std::string& stem, uint32_t events) = 0;
    // Both call `done` once the events are safe elsewhere, or with false if they cannot be now.
    virtual void restage(std::vector<BatchPtr> batches, std::function<void(bool)> done) = 0;
    virtual void reject(std::vector<Rejection> rejections, std::function<void(bool)> done) = 0;
    virtual void note_damage(size_t events) = 0;
    // trouble() or is_failing() may have changed.
    virtual void on_uploader_change() = 0;
  };

  Uploader(Node& node, Owner& owner, std::string folder);

  // Uploads in flight finish at the old destination. All others go to this one, without waiting out a
  // backoff.
  void set_destination(std::shared_ptr<const Destination> destination);
  void add(ObjectTable::Sealed sealed);
  // Ends all work for good.
  void stop();

  // Whether the store fails, or has been busy for long, whatever the object.
  bool is_failing() const { return failure_.has_value(); }
  std::optional<std::string> trouble() const { return failure_ ? failure_ : refusal_; }
  bool has_stored() const { return stored_ > stored_before_destination_; }
  status::Requests counts() const;

 private:
  struct Task {
    std::shared_ptr<const StagedObject> object;
    uint32_t done = 0;                   // its first events
    uint32_t piece_events = UINT32_MAX;  // the most that go next
    // When the store first refused it, and how many objects had been stored by then.
    std::optional<std::pair<Instant, uint64_t>> refused;
    std::optional<RejectionCause> rejection;  // of the next piece
    size_t stored_in_a_row = 0;
    size_t damaged = 0;  // events of the next piece
  };

  // A task that is being worked on.
  struct Slot {
    enum class State { kIdle, kWorking, kEncoded, kInFlight };

    ~Slot() { *is_cancelled = true; }

    Task task;
    State state = State::kIdle;
    std::shared_ptr<const Destination> destination;  // that `body` is for
    net::HttpBody body;
    const std::shared_ptr<std::atomic<bool>> is_cancelled = std::make_shared<std::atomic<bool>>();
    net::CancellableJob job;
    net::Pending request;
    Lifetime lifetime;
  };
  using Position = std::list<Slot>::iterator;

  void step();
  Piece piece_of(const Task& task) const;
  void encode(Position slot);
  void move_out(Position slot);
  void upload(Position slot);
  void on_result(Position slot, const UploadResult& result, Instant sent_at);
  void on_refused(Position slot, const std::string& detail);
  void back_off(const UploadResult& result, Instant sent_at);
  void advance(Position slot, uint32_t done);
  void put_aside(Position slot);

  Node& node_;
  Owner& owner_;
  const std::string folder_;
  const WorkQueue worker_;
  std::shared_ptr<const Destination> destination_;
  std::optional<Partitioner> partitioner_;
  std::optional<ConcurrencyLimit> concurrency_;

  std::deque<Task> waiting_;
  std::list<Slot> slots_;
  std::vector<Task> aside_;  // refused, or not to be moved out just now
  Backoff aside_backoff_{1s, 1s};
  Timer aside_timer_;

  Backoff backoff_{100ms, 1s};
  Instant paused_at_;
  Instant paused_until_;
  Timer pause_timer_;
  size_t failures_ = 0;  // in a row
  std::optional<Instant> throttled_since_;
  std::optional<std::string> failure_;
  std::optional<std::string> refusal_;  // since which nothing was stored
  uint64_t stored_ = 0;
  uint64_t stored_before_destination_ = 0;
  status::Requests counts_;
  DeferredCall deferred_step_;
};

}  // namespace rollway::sinks::objects
