#include "node/sinks/objects/stage.h"

#include "node/runtime/delivery_outcome.h"
#include "shared/log/log.h"

namespace rollway::sinks::objects {
namespace {

// It holds about this much for its next job, and as much again in the job under way.
constexpr size_t kMaxPendingSize = 1 * kMiB;

}  // namespace

struct Stage::Work {
  bool opens = false;
  bool flushes = false;
  std::vector<std::pair<std::string, uint32_t>> progress;
  std::vector<BatchPtr> batches;
  std::vector<OnStaged> callbacks;

  bool is_open = false;
  std::vector<ObjectTable::Rejections> rejections;  // empty unless the batches were staged
  std::optional<Error> failure;
  ObjectTable::Summary summary;

  void run(ObjectTable& table, const ObjectTable::Rules& rules) {
    const auto attempt = [this](const auto& action) {
      try {
        action();
        return true;
      } catch (const Error& error) {
        failure = error;
        return false;
      }
    };
    is_open = !opens || attempt([&] { table.open(); });
    if (!is_open) return;
    if (opens || !progress.empty()) attempt([&] { table.note_uploaded(progress, rules); });
    if (!batches.empty()) attempt([&] { rejections = table.append(batches, rules); });
    flushes ? table.seal_all() : table.seal_due(rules);
    summary = table.take_summary(rules);
  }
};

Stage::Stage(Node& node, std::string label, std::string folder, Callback on_idle)
    : node_(node),
      label_(std::move(label)),
      folder_(std::move(folder)),
      on_idle_(std::move(on_idle)),
      check_timer_(node.loop),
      worker_(node.io),
      table_(
          std::make_shared<ObjectTable>(node.resource<storage::NodeDisk>().disk, folder_, node.settings.id)),
      seal_timer_(node.loop),
      disk_retry_(node.loop, label_),
      uploader_(node, *this, folder_),
      deferred_step_(node.loop, [this] { step(); }) {}

void Stage::attach(SinkPort& port, Destination destination) {
  port_ = &port;
  check_.reset();
  destination_ = std::make_shared<const Destination>(std::move(destination));
  rules_ = std::make_shared<const ObjectTable::Rules>(
      ObjectTable::Rules{destination_->options, Partitioner(*destination_)});
  uploader_.set_destination(destination_);
  is_checked_ = false;
  check_failure_.reset();
  check_backoff_ = {100ms, destination_->options.client.max_backoff};
  check_store();
  is_job_due_ = true;
  deferred_step_.schedule();
}

void Stage::detach(const SinkPort& port) {
  if (port_ != &port) return;
  port_ = nullptr;
  deferred_step_.schedule();
}

void Stage::check_store() {
  check_timer_.start(SinkDryRun::kProbeTimeout, [this] {
    if (!check_failure_)
      check_failure_ =
          fmt::format("the store has not answered for {}", format_duration(SinkDryRun::kProbeTimeout));
    step();
  });
  check_ = destination_->store->check([this](const SinkDryRun::Probe& probe) {
    is_checked_ = probe.verdict != SinkDryRun::Probe::Verdict::kFails;
    check_failure_ = is_checked_ ? std::nullopt : std::optional(probe.detail);
    is_checked_ ? check_timer_.cancel()
                : check_timer_.start(check_backoff_.next(), [this] { check_store(); });
    deferred_step_.schedule();
  });
}

bool Stage::is_ready() const {
  return is_open_ && (is_checked_ || uploader_.has_stored()) && !uploader_.is_failing() && !is_full_ &&
         !disk_retry_.is_waiting() && pending_bytes_ < kMaxPendingSize;
}

void Stage::stage(BatchPtr batch, OnStaged done) {
  pending_bytes_ += batch->footprint();
  pending_.emplace_back(std::move(batch), std::move(done));
  deferred_step_.schedule();
}

void Stage::flush() {
  if (!has_open_objects_ && pending_.empty() && !is_staging_) return;
  if (!std::exchange(is_flush_due_, true)) deferred_step_.schedule();
}

// Until the folder has been read, it may have any.
bool Stage::has_events() const {
  return !is_open_ || staged_.objects > 0 || !pending_.empty() || is_staging_;
}

void Stage::close(const Callback& done) {
  uploader_.stop();
  check_.reset();
  check_timer_.cancel();
  on_closed_ = done;
  deferred_step_.schedule();
}

void Stage::step() {
  if (port_ == nullptr) flush();
  const bool has_work = !pending_.empty() || !progress_.empty() || is_flush_due_ || is_job_due_;
  if (has_work && !is_working_) run_job();
  if (port_ != nullptr) {
    const std::optional<std::string> text = trouble();
    port_->set_trouble(text ? std::optional(Error(*text)) : std::nullopt);
    port_->wake();
  }
  if (on_closed_ && !is_working_) {
    if (staged_.events > 0)
      log::warning("{}: {} events are staged in {}, and will be uploaded at the next start", label_,
                   staged_.events, folder_);
    std::exchange(on_closed_, nullptr)();
  } else if (is_idle()) {
    Callback{on_idle_}();
  }
}

void Stage::run_job() {
  const auto work = std::make_shared<Work>(
      Work{!is_open_, std::exchange(is_flush_due_, false), std::exchange(progress_, {})});
  for (auto& [batch, done] : std::exchange(pending_, {})) {
    work->batches.push_back(std::move(batch));
    work->callbacks.push_back(std::move(done));
  }
  pending_bytes_ = 0;
  is_job_due_ = false;
  is_working_ = true;
  is_staging_ = !work->batches.empty();
  worker_.run([work, table = table_, rules = rules_] { work->run(*table, *rules); },
              lifetime_.guard([this, work](const std::optional<Error>& /*failure*/) { finish_job(*work); }));
}

void Stage::finish_job(Work& work) {
  is_working_ = is_staging_ = false;
  is_open_ = work.is_open;
  ObjectTable::Summary& summary = work.summary;
  staged_ = summary.staged;
  is_full_ = summary.is_full;
  has_open_objects_ = summary.next_seal.has_value();
  const Callback run_again = [this] {
    is_job_due_ = true;
    step();
  };
  // Restarting the timer for each job would cost a system call. One that fires early only runs a job.
  if (summary.next_seal && (!seal_timer_.is_pending() || now() + *summary.next_seal + 50ms < seal_at_)) {
    seal_at_ = now() + *summary.next_seal;
    seal_timer_.start(*summary.next_seal + 1ms, run_again);
  }
  for (ObjectTable::Sealed& sealed : summary.sealed) {
    if (!on_closed_) uploader_.add(std::move(sealed));
  }
  if (work.failure) {
    disk_retry_.fail(*work.failure, run_again);
  } else if (work.opens || !work.batches.empty()) {
    disk_retry_.clear();
  }
  for (size_t i = 0; i < work.callbacks.size(); ++i)
    work.callbacks[i](work.rejections.empty() ? nullptr : &work.rejections[i]);
  step();
}

void Stage::note_uploaded(const std::string& stem, uint32_t events) {
  progress_.emplace_back(stem, events);
  deferred_step_.schedule();
}

// The batches go into one job, which stages all of them or none.
void Stage::restage(std::vector<BatchPtr> batches, std::function<void(bool)> done) {
  if (batches.empty()) return reject({}, std::move(done));
  const auto rejections = std::make_shared<std::vector<Rejection>>();
  for (const BatchPtr& batch : batches) {
    stage(batch, [=, this, is_last = &batch == &batches.back()](const ObjectTable::Rejections* rejected) {
      if (rejected == nullptr) return is_last ? done(false) : void();
      DeliveryOutcome outcome({0, batch});
      for (const auto& [index, cause] : *rejected) outcome.reject(index, cause);
      std::ranges::move(outcome.rejections(), std::back_inserter(*rejections));
      if (is_last) reject(std::move(*rejections), done);
    });
  }
}

void Stage::reject(std::vector<Rejection> rejections, std::function<void(bool)> done) {
  if (rejections.empty() || port_ == nullptr)
    return node_.loop.post([done, is_safe = rejections.empty()] { done(is_safe); });
  const auto left = std::make_shared<size_t>(rejections.size());
  for (const Rejection& rejection : rejections) {
    status::Refused& refused = refused_[rejection.cause.reason];
    refused = {refused.events + std::ssize(rejection.batch->events), rejection.cause.detail, epoch_millis()};
    port_->reject_staged(rejection, [left, done] {
      if (--*left == 0) done(true);
    });
  }
}

void Stage::note_damage(size_t events) {
  const std::string detail = fmt::format("{} is damaged: {} staged events are lost", folder_, events);
  log::error("{}: {}", label_, detail);
  refused_["damaged"] = {refused_["damaged"].events + static_cast<int64_t>(events), detail, epoch_millis()};
}

std::optional<std::string> Stage::trouble() const {
  if (disk_retry_.is_active()) return fmt::format("cannot stage events: {}", disk_retry_.failure()->what());
  if (std::optional<std::string> trouble = uploader_.trouble()) return trouble;
  return uploader_.has_stored() ? std::nullopt : check_failure_;
}

void Stage::report(status::Sink& status) const {
  status.staged = staged_;
  status.requests = uploader_.counts();
  status.refused = refused_;
}

std::optional<std::string> Stage::orphan_trouble() const {
  if (port_ != nullptr || staged_.events == 0 || !trouble()) return std::nullopt;
  return fmt::format("{} is removed, and {} events that it staged are not uploaded yet: {}", label_,
                     staged_.events, *trouble());
}

}  // namespace rollway::sinks::objects
