#include "node/sources/kafka/consumer.h"

#include <algorithm>
#include <array>

#include "shared/base/error.h"
#include "shared/log/log.h"

namespace rollway::sources::kafka {
namespace {

constexpr Millis kMinBackoff = 1s;
constexpr Millis kMaxBackoff = 30s;

}  // namespace

Consumer::Consumer(Node& node, Workers& worker, const Json& options)
    : loop_(node.loop),
      worker_(worker),
      config_(protocols::kafka::consumer_config(options, node.permissions)),
      certificate_(config_.certificate),
      topics_(options["topics"].texts()),
      starts_(std::make_shared<StartPositions>(node.settings.data_dir, options)),
      timer_(node.loop) {
  open_member();
}

void Consumer::open_member() {
  opened_at_ = now();
  member_ = std::make_unique<GroupMember>(
      loop_, worker_, config_, starts_,
      GroupMember::Listener{[this] {
                              if (member_->partitions()) is_recovering_ = false;
                              if (on_records_) on_records_();
                            },
                            [this](uint64_t records) {
                              lost_records_ += records;
                              on_lost_(records);
                            },
                            [this] { ++failed_commits_; },
                            [this](bool is_fatal, const std::string& why) { on_broken(is_fatal, why); }});
}

void Consumer::join(Callback on_records, std::function<void(uint64_t)> on_lost) {
  on_records_ = std::move(on_records);
  on_lost_ = std::move(on_lost);
  member_->join(topics_);
}

Callback Consumer::read(const std::function<void(const FetchedRecord&)>& take) {
  return member_ ? member_->read(take) : nullptr;
}

void Consumer::on_broken(bool is_fatal, const std::string& why) {
  log::warning("Kafka group {}: {}; joining again", config_.properties.at("group.id"), why);
  // The member is calling, so the rest waits for a later turn of the loop.
  timer_.start(0ms, [this, is_fatal, why] {
    if (is_fatal) return restart_later(why);
    is_member_leaving_ = true;
    member_->leave([this] {
      is_member_leaving_ = false;
      on_left_ ? std::exchange(on_left_, nullptr)() : restart();
    });
  });
}

void Consumer::restart_later(const std::string& why) {
  member_.reset();
  fatal_error_ = why;
  is_recovering_ = true;
  // Two nodes with one group.instance.id fence each other in turn, so joining does not end the backoff.
  backoff_ =
      since(opened_at_) > 2 * kMaxBackoff ? kMinBackoff : std::clamp(2 * backoff_, kMinBackoff, kMaxBackoff);
  timer_.start(backoff_, [this] { restart(); });
}

void Consumer::restart() {
  try {
    open_member();
  } catch (const Error& error) {
    return restart_later(error.what());
  }
  ++restarts_;
  member_->join(topics_);
}

void Consumer::leave(Callback done) {
  on_records_ = nullptr;
  timer_.cancel();
  if (!member_) {
    timer_.start(0ms, std::move(done));
  } else if (is_member_leaving_) {
    on_left_ = std::move(done);
  } else {
    member_->leave(std::move(done));
  }
}

void Consumer::skip_drain() {
  if (member_) member_->skip_drain();
}

bool Consumer::is_same_instance(const Consumer& other) const {
  const auto& mine = config_.properties;
  const auto& theirs = other.config_.properties;
  return std::ranges::all_of(std::array{"group.id", "group.instance.id"}, [&](const char* name) {
    return mine.contains(name) && theirs.contains(name) && mine.at(name) == theirs.at(name);
  });
}

void Consumer::report(status::Source& status) const {
  status.partitions = member_ ? member_->partitions().value_or(0) : 0;
  const std::string trouble = member_ ? member_->trouble() : "";
  if (!trouble.empty()) {
    status.trouble = trouble;
  } else if (is_recovering_) {
    status.trouble = fatal_error_ + "; joining the group again";
  }
  if (!fatal_error_.empty()) status.last_fatal_error = fatal_error_;
  status.restarts = restarts_;
  status.failed_commits = failed_commits_;
  status.lost_records = lost_records_;
  certificate_.report(status);
}

}  // namespace rollway::sources::kafka
