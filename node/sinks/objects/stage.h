#pragma once

#include "node/sinks/objects/uploader.h"
#include "node/storage/disk_retry.h"

namespace rollway::sinks::objects {

// The staged events of one sink's name in one topology, and their way to the store. It outlives the versions
// of the sink, so a reload neither ends objects early nor repeats them. Without a sink, it uploads what it
// has left.
//
// It belongs to the loop. Its ObjectTable belongs to a serial queue, on which one job runs at a time: all
// batches that arrive during a job go into the next, and share its sync.
//
// It takes events only while the store is known to work. So they wait in the channel, where another sink can
// get them, and what is left here in an outage is only what came before it.
class Stage : private Uploader::Owner {
 public:
  // Without `rejections`, the disk has failed and nothing was staged.
  using OnStaged = std::function<void(const ObjectTable::Rejections* rejections)>;

  // `label` is "TOPOLOGY: sinks.NAME". `on_idle` runs when it has neither a sink nor events.
  Stage(Node& node, std::string label, std::string folder, Callback on_idle);

  void attach(SinkPort& port, Destination destination);
  // Does nothing if another port has been attached since.
  void detach(const SinkPort& port);

  bool is_ready() const;
  void stage(BatchPtr batch, OnStaged done);
  // Seals all objects, once the batches that it has been given are staged.
  void flush();
  bool has_events() const;
  bool is_idle() const { return port_ == nullptr && !has_events() && !is_working_; }
  // Ends the uploads, and calls `done` once their progress is written.
  void close(const Callback& done);

  void report(status::Sink& status) const;
  // Why it still has events, if its sink is gone and they cannot be uploaded.
  std::optional<std::string> orphan_trouble() const;

 private:
  struct Work;

  void note_uploaded(const std::string& stem, uint32_t events) override;
  void restage(std::vector<BatchPtr> batches, std::function<void(bool)> done) override;
  void reject(std::vector<Rejection> rejections, std::function<void(bool)> done) override;
  void note_damage(size_t events) override;
  void on_uploader_change() override { deferred_step_.schedule(); }

  void check_store();
  void step();
  void run_job();
  void finish_job(Work& work);
  std::optional<std::string> trouble() const;

  Node& node_;
  const std::string label_;
  const std::string folder_;
  const Callback on_idle_;
  SinkPort* port_ = nullptr;
  std::shared_ptr<const Destination> destination_;
  std::shared_ptr<const ObjectTable::Rules> rules_;

  bool is_checked_ = false;
  std::optional<std::string> check_failure_;
  net::Pending check_;
  Backoff check_backoff_{100ms, 1s};
  Timer check_timer_;

  const WorkQueue worker_;
  const std::shared_ptr<ObjectTable> table_;
  bool is_open_ = false;
  bool is_working_ = false;
  bool is_staging_ = false;  // the job under way has batches
  // For the next job.
  std::vector<std::pair<BatchPtr, OnStaged>> pending_;
  size_t pending_bytes_ = 0;
  std::vector<std::pair<std::string, uint32_t>> progress_;
  bool is_job_due_ = true;
  bool is_flush_due_ = false;
  // From the last job.
  status::Staged staged_;
  bool is_full_ = false;
  bool has_open_objects_ = false;
  Instant seal_at_;
  Timer seal_timer_;
  storage::DiskRetry disk_retry_;

  Uploader uploader_;
  status::ByName<status::Refused> refused_;
  Callback on_closed_;
  DeferredCall deferred_step_;
  Lifetime lifetime_;
};

}  // namespace rollway::sinks::objects
