#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "node/storage/disk_reserve.h"
#include "node/storage/segment_log.h"

namespace rollway::storage {

// A SegmentLog for the loop: it runs jobs on the log, one at a time and in order, on the disk workers.
class AsyncLog {
 public:
  using Job = std::function<void(SegmentLog& log)>;

  // Opens the log, which blocks. Throws Error.
  AsyncLog(Node& node, const std::string& folder);
  // Waits for a job that has begun, and drops the others, so the folder may be opened again at once.
  ~AsyncLog();

  // The job must own what it uses. `done` never runs inside this call, nor after destruction.
  void run(Job job, Completion done);
  // The same for a job that returns a value. It calls `done(failure, value)`.
  template <typename Function, typename Done>
  void call(Function job, Done done) {
    const auto value = std::make_shared<std::invoke_result_t<Function, SegmentLog&>>();
    run([value, job = std::move(job)](SegmentLog& log) { *value = job(log); },
        [value, done = std::move(done)](const auto& failure) mutable { done(failure, *value); });
  }
  // Runs a job on this thread, ahead of those that wait. Throws what it throws.
  void run_now(const Job& job);

  // SegmentLog::write_progress(), on this thread. It does not wait for a job that runs. Throws Error.
  void write_progress(uint64_t sequence) { SegmentLog::write_progress(*disk_, folder_, sequence, end_); }

  // Whether its writes may spend the disk reserve at a stop. By default they may.
  void allow_reserve(bool is_allowed) { disk_->may_spend = is_allowed; }

  // The log's values after the last job.
  uint64_t begin() const { return begin_; }
  uint64_t end() const { return end_; }
  uint64_t bytes() const { return bytes_; }

 private:
  struct Shared;
  struct Task {
    Job job;
    Completion done;
  };

  void start_next();
  void update_extent();

  Node& node_;
  const std::string folder_;
  std::shared_ptr<ReserveDisk> disk_;
  std::shared_ptr<Shared> shared_;
  std::list<Task> tasks_;
  uint64_t begin_ = 0;
  uint64_t end_ = 0;
  uint64_t bytes_ = 0;
  Lifetime lifetime_;
};

}  // namespace rollway::storage
