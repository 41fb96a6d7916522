#include "node/storage/async_log.h"

#include <mutex>

namespace rollway::storage {

struct AsyncLog::Shared {
  SegmentLog log;
  std::mutex mutex;
  bool is_abandoned = false;
};

AsyncLog::AsyncLog(Node& node, const std::string& folder)
    : node_(node),
      folder_(folder),
      disk_(std::make_shared<ReserveDisk>(node.resource<NodeDisk>().disk, node.resource<DiskReserve>())),
      shared_(new Shared{{disk_, folder}}) {
  update_extent();
}

AsyncLog::~AsyncLog() {
  const std::lock_guard lock(shared_->mutex);
  shared_->is_abandoned = true;
}

void AsyncLog::run(Job job, Completion done) {
  tasks_.push_back({std::move(job), std::move(done)});
  if (tasks_.size() == 1) start_next();
}

void AsyncLog::run_now(const Job& job) {
  const std::lock_guard lock(shared_->mutex);
  job(shared_->log);
  if (tasks_.empty()) update_extent();
}

void AsyncLog::start_next() {
  node_.disk.run(
      [shared = shared_, job = std::move(tasks_.front().job)] {
        const std::lock_guard lock(shared->mutex);
        if (!shared->is_abandoned) job(shared->log);
      },
      lifetime_.guard([this](const std::optional<Error>& failure) {
        update_extent();
        const Completion done = std::move(tasks_.front().done);
        tasks_.pop_front();
        if (!tasks_.empty()) start_next();
        done(failure);
      }));
}

void AsyncLog::update_extent() {
  begin_ = shared_->log.begin();
  end_ = shared_->log.end();
  bytes_ = shared_->log.bytes();
}

}  // namespace rollway::storage
