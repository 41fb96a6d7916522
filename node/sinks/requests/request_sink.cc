#include <deque>
#include <list>

#include "node/net/transport/cancellable_job.h"
#include "node/sinks/common/concurrency_limit.h"
#include "node/sinks/requests/delayed_events.h"
#include "node/sinks/requests/destination.h"
#include "node/sinks/requests/servers.h"
#include "shared/base/units.h"

namespace rollway::sinks::requests {
namespace {

using enum Verdict::Kind;

// A destination that puts off all events for this long is trouble.
constexpr Millis kStallTime = 5s;
// Requests to a server that answers faster than this go one at a time.
constexpr Millis kNearRoundTrip = 10ms;
// How long a size limit that was learnt from a refusal holds.
constexpr Millis kLearntLimitTime = 10min;
constexpr size_t kMaxRedirects = 3;

// What a worker makes of a response.
struct Answer {
  Judgement judgement;
  std::vector<Judged> groups;
  std::set<std::string> delivered_topics;
};

// Where a request may go on to: only to the server that the topology names, since it carries the credentials.
// Throws Error.
Url redirect_target(const Url& from, const net::HttpResponse& response, size_t redirects) {
  const Url to = from.resolve(response.header("location"));
  if (to.origin() == from.origin() && response.status >= 307 && redirects < kMaxRedirects) return to;
  throw Error("it answers {} and points to {}; if that is the destination, write it in the topology",
              response.status, to.shown());
}

// A sink that sends batches of events as HTTP requests.
//
//   waiting_ ─▶ queue_: to build ─▶ building ─▶ built ─▶ in flight ─▶ being judged ─▶ settled
//                  ▲                              ▲          │             │
//                  │                              └─ failed or throttled ──┤
//                  └───── halved, or put off and due (DelayedEvents) ──────┘
//
// The loop only moves slices of deliveries about. Workers encode and compress them, and read the answers. A
// request keeps its place in the queue through retries and halving, so one request at a time keeps the order.
//
// The channel is the only store of events: all that the sink holds counts against its capacity. The sink adds
// the compressed bodies of the requests in flight, and of one more build.
class RequestSink : public Sink {
 public:
  RequestSink(const SinkSetup& setup, Destination destination)
      : port_(setup.port),
        destination_(std::move(destination)),
        options_(destination_.options),
        client_(setup.node, destination_.client),
        worker_(setup.node.cpu, setup.node.cpu.size()),
        servers_(destination_.urls, options_.client.max_backoff),
        concurrency_(options_.client.max_concurrency, kNearRoundTrip),
        deliveries_(port_),
        delayed_(setup.node.loop, port_, deliveries_, options_.client.max_backoff,
                 [this](Slices slices) { resend(std::move(slices)); }),
        linger_timer_(setup.node.loop),
        pause_timer_(setup.node.loop),
        deferred_step_(setup.node.loop, [this] { step(); }) {}

  void start() override { delayed_.start(); }

  bool is_ready() const override {
    return !servers_.are_all_paused() && waiting_events_ < events_per_request();
  }

  void send(Delivery delivery) override {
    flush_.reset();
    if (!bytes_per_event_) bytes_per_event_ = delivery.batch->footprint() / delivery.batch->events.size();
    waiting_events_ += waiting_.emplace_back(deliveries_.add(std::move(delivery))).indices.size();
    deferred_step_.schedule();
  }

  void flush(Flush why) override {
    if (std::exchange(flush_, why) != why) deferred_step_.schedule();
  }

  void recall() override { give_back(State::kInFlight); }

  void retire() override {
    is_retired_ = true;
    if (servers_.are_all_paused() || servers_.trouble()) give_back(State::kBuilt);
    deferred_step_.schedule();
  }

  std::optional<std::string> destination_key() const override {
    std::string key;
    for (const Url& url : destination_.urls) key += url.origin() + " ";
    return key;
  }

  void report(status::Sink& status) const override {
    servers_.report(status);
    status.refused = deliveries_.refused();
    status.replaced_bytes = replaced_bytes_;
    status.requests = counts_;
    status.requests->concurrency = concurrency_.value();
    if (destination_.client.tls) destination_.client.tls->expiry().report(status);
  }

 private:
  enum class State { kToBuild, kBuilding, kBuilt, kInFlight, kBeingJudged };

  struct Entry {
    Request request;
    State state = State::kToBuild;
    size_t server = 0;
    Instant sent_at;
    Instant answered_at;
    bool is_recalled = false;  // while it was being judged
    net::Pending exchange;
    net::CancellableJob job;
  };
  using Position = std::list<Entry>::iterator;

  size_t max_size() const {
    return learnt_size_ && since(learnt_at_) < kLearntLimitTime ? *learnt_size_ : options_.max_size;
  }

  // A little under what is expected to fit, since an overflow would make a small request of its own.
  size_t events_per_request() const {
    const size_t fitting = max_size() * 9 / 10 / std::max<size_t>(bytes_per_event_.value_or(1), 1);
    return std::clamp<size_t>(fitting, 1, options_.batch_size);
  }

  void step() {
    if (is_retired_) {
      for (const Slice& slice : delayed_.take_all()) deliveries_.give_back(slice);
    }
    delayed_.give_up_blocked(flush_ == Flush::kChannelFull && queue_.empty() && waiting_.empty(),
                             flush_ == Flush::kEnd);
    while (queue_waiting()) {
    }
    advance_queue();
    if (const std::optional<Millis> left = servers_.next_pause_end())
      pause_timer_.start(*left, [this] { step(); });
    port_.wake();
  }

  // A full request is built ahead of its turn. Any other gathers events for as long as it could not go
  // anyway.
  bool queue_waiting() {
    if (waiting_.empty()) return false;
    const size_t wanted = events_per_request();
    const bool is_full = waiting_events_ >= wanted;
    if (queue_.size() >= concurrency_.value() + (is_full ? 1 : 0)) return false;
    // A full channel gets room from the requests in flight, if there are any.
    const bool must_go = is_retired_ || flush_ == Flush::kEnd || (flush_ && queue_.empty());
    if (const Millis left = options_.linger - since(queued_at_); !is_full && !must_go && left > 0ms) {
      if (!linger_timer_.is_pending()) linger_timer_.start(left, [this] { step(); });
      return false;
    }
    Slices& slices = queue_.emplace_back().request.slices;
    for (size_t room = wanted; room > 0 && !waiting_.empty();) {
      const size_t events = std::min(room, waiting_.front().indices.size());
      slices.push_back(waiting_.front().take_front(events));
      if (waiting_.front().indices.empty()) waiting_.pop_front();
      room -= events;
      waiting_events_ -= events;
    }
    queued_at_ = now();
    return true;
  }

  // Sends the requests at the front, in their order, and builds the next ones.
  void advance_queue() {
    bool may_send = true;
    size_t seen = 0;
    for (auto entry = queue_.begin(); entry != queue_.end() && seen <= concurrency_.value();
         ++entry, ++seen) {
      if (entry->state == State::kToBuild) build(entry);
      if (entry->state >= State::kInFlight) continue;
      may_send &= entry->state == State::kBuilt && in_flight_ < concurrency_.value();
      const std::optional<size_t> server = may_send ? servers_.choose() : std::nullopt;
      if (server) transmit(entry, *server);
    }
  }

  void resend(Slices slices) {
    queue_.emplace_back().request.slices = std::move(slices);
    step();
  }

  void build(Position entry) {
    entry->state = State::kBuilding;
    const auto built = std::make_shared<BuiltRequests>();
    const BuildSettings settings{max_size(), static_cast<size_t>(options_.batch_size), options_.compression,
                                 destination_.client.signer != nullptr};
    entry->job.start(
        worker_,
        [built, settings, format = destination_.format, slices = entry->request.slices] {
          *built = build_requests(*format, slices, settings);
        },
        [this, entry, built](const std::optional<Error>& failure) {
          ROLLWAY_CHECK(!failure);
          on_built(entry, std::move(*built));
        });
  }

  void on_built(Position entry, BuiltRequests built) {
    replaced_bytes_ += built.replaced_bytes;
    size_t events = 0;
    size_t size = 0;
    for (Request& request : built.requests) {
      events += count_events(request.slices);
      size += request.size;
      Entry& added = *queue_.emplace(entry);
      added.request = std::move(request);
      added.state = State::kBuilt;
    }
    queue_.erase(entry);
    if (events > 0) bytes_per_event_ = size / events + 1;
    for (const Judged& rejected : built.rejected)
      deliveries_.reject(rejected.slice, {rejected.verdict.reason, rejected.verdict.detail});
    step();
  }

  void transmit(Position entry, size_t server) {
    entry->state = State::kInFlight;
    entry->server = server;
    entry->sent_at = now();
    ++in_flight_;
    ++counts_.sent;
    servers_.note_sent(server, entry->request.body.size);
    exchange(entry, destination_.call(servers_.url(server), entry->request.partition, entry->request.body),
             0);
  }

  void exchange(Position entry, const net::HttpCall& call, size_t redirects) {
    entry->exchange =
        client_.send(call, [=, this](net::HttpResponse response, const std::optional<Error>& failure) {
          entry->answered_at = now();
          if (failure) return on_failure(entry, failure->what());
          if (!response.is_redirect()) return judge(entry, std::move(response));
          try {
            net::HttpCall next = call;
            next.url = redirect_target(call.url, response, redirects);
            exchange(entry, next, redirects + 1);
          } catch (const Error& error) {
            on_failure(entry, at_server(*entry, error.what()));
          }
        });
  }

  void judge(Position entry, net::HttpResponse response) {
    entry->state = State::kBeingJudged;
    const auto answer = std::make_shared<Answer>();
    entry->job.start(
        worker_,
        [answer, response = std::move(response), format = destination_.format, slices = entry->request.slices,
         awaited = delayed_.awaited()] {
          answer->judgement = format->judge(response, count_events(slices));
          answer->groups = group_by_verdict(*format, slices, answer->judgement);
          answer->delivered_topics = delivered_topics(*format, answer->groups, awaited);
        },
        [this, entry, answer](const std::optional<Error>& failure) {
          failure ? on_failure(entry, at_server(*entry, failure->what())) : on_answer(entry, *answer);
        });
  }

  void on_failure(Position entry, std::string failure, std::optional<Millis> retry_after = std::nullopt) {
    ++counts_.failed;
    servers_.pause(entry->server, entry->sent_at, std::move(failure), retry_after);
    retry(entry);
  }

  void retry(Position entry) {
    end_flight(*entry);
    entry->state = State::kBuilt;
    concurrency_.note_overload(entry->sent_at, now());
    if (is_retired_ || std::exchange(entry->is_recalled, false)) give_back(State::kBuilt);
    update_trouble();
    step();
  }

  void on_answer(Position entry, Answer& answer) {
    const Verdict& verdict = answer.judgement.verdict;
    if (verdict.kind == kFailed)
      return on_failure(entry, at_server(*entry, verdict.detail), verdict.retry_after);
    if (verdict.kind == kThrottled) {
      ++counts_.throttled;
      note_put_off(*entry, verdict);
      servers_.pause(entry->server, entry->sent_at, std::nullopt, verdict.retry_after);
      return retry(entry);
    }
    end_flight(*entry);
    const bool is_recalled = entry->is_recalled;
    if ((verdict.kind == kTooLarge || verdict.kind == kInvalid) && count_events(entry->request.slices) > 1) {
      servers_.note_success(entry->server);
      split(entry, verdict);
    } else {
      end_events(*entry, answer);
    }
    queue_.erase(entry);
    if (is_recalled) give_back(State::kBuilt);
    update_trouble();
    step();
  }

  void split(Position entry, const Verdict& verdict) {
    if (verdict.kind == kTooLarge) {
      learnt_size_ = std::min(max_size(), entry->request.size / 2);
      learnt_at_ = now();
    }
    auto [first, second] = halve(std::move(entry->request.slices));
    queue_.emplace(entry)->request.slices = std::move(first);
    queue_.emplace(entry)->request.slices = std::move(second);
  }

  void end_events(const Entry& entry, Answer& answer) {
    const uint64_t delivered_before = deliveries_.delivered();
    size_t discarded = answer.judgement.discarded;
    bool is_throttled = false;
    delayed_.note_delivered(answer.delivered_topics);
    for (Judged& group : answer.groups) {
      Verdict& verdict = group.verdict;
      if (!verdict.detail.empty())
        verdict.detail = client_.settings().without_secrets(std::move(verdict.detail));
      if (verdict.kind == kDelivered) {
        const size_t share = std::min(discarded, group.slice.indices.size());
        discarded -= share;
        deliveries_.deliver(group.slice, share, verdict);
      } else if (verdict.kind == kRejected || verdict.kind == kInvalid || verdict.kind == kTooLarge) {
        deliveries_.reject(group.slice, {verdict.reason, verdict.detail});
      } else {
        is_throttled |= verdict.kind == kThrottled;
        note_put_off(entry, verdict);
        delayed_.add(std::move(group), delivered_before);
      }
    }
    const bool has_delivered = deliveries_.delivered() > delivered_before;
    if (has_delivered) stall_.reset();
    // The channel says so again if it is still full.
    if (has_delivered && flush_ == Flush::kChannelFull) flush_.reset();
    if (is_throttled) {
      ++counts_.throttled;
      concurrency_.note_overload(entry.sent_at, now());
    } else if (has_delivered) {
      concurrency_.note_success(entry.sent_at, entry.answered_at, entry.request.size,
                                queue_.size() > concurrency_.value());
    }
    if (is_throttled && !has_delivered)
      return servers_.pause(entry.server, entry.sent_at, std::nullopt, std::nullopt);
    servers_.note_success(entry.server);
  }

  void end_flight(Entry& entry) {
    --in_flight_;
    servers_.note_ended(entry.server);
    entry.exchange.reset();
  }

  // Returns to the channel all that has come no further than `furthest`. An answer that is being judged is
  // used, since that takes no time and its events would repeat.
  void give_back(State furthest) {
    Slices slices = delayed_.take_all();
    std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(slices));
    waiting_events_ = 0;
    std::erase_if(queue_, [&](Entry& entry) {
      entry.is_recalled |= furthest == State::kInFlight;
      if (entry.state > furthest) return false;
      if (entry.state == State::kInFlight) end_flight(entry);
      std::ranges::move(entry.request.slices, std::back_inserter(slices));
      return true;
    });
    for (const Slice& slice : slices) deliveries_.give_back(slice);
  }

  void note_put_off(const Entry& entry, const Verdict& verdict) {
    if (!stall_) stall_ = {now()};
    // The first of the server's words, which often count up and would make each retry a line in the log.
    if (!stall_->trouble && since(stall_->since) + verdict.retry_after.value_or(0ms) >= kStallTime)
      stall_->trouble = at_server(entry, verdict.detail);
  }

  void update_trouble() {
    if (queue_.empty() && delayed_.is_empty()) stall_.reset();
    std::optional<std::string> trouble = servers_.trouble();
    if (!trouble && stall_) trouble = stall_->trouble;
    port_.set_trouble(trouble ? std::optional(Error(*trouble)) : std::nullopt);
  }

  std::string at_server(const Entry& entry, std::string_view detail) const {
    return fmt::format("{}: {}", servers_.url(entry.server).origin(), detail);
  }

  // The destination has put events off, and taken none since.
  struct Stall {
    Instant since;
    std::optional<std::string> trouble;
  };

  SinkPort& port_;
  const Destination destination_;
  const catalog::RequestOptions& options_;
  const net::HttpClient client_;
  const WorkQueue worker_;
  Servers servers_;
  ConcurrencyLimit concurrency_;
  OpenDeliveries deliveries_;
  DelayedEvents delayed_;

  std::deque<Slice> waiting_;
  size_t waiting_events_ = 0;
  std::optional<size_t> bytes_per_event_;
  std::optional<size_t> learnt_size_;
  Instant learnt_at_;
  Instant queued_at_;
  std::optional<Flush> flush_;  // since the last delivery came
  bool is_retired_ = false;

  std::list<Entry> queue_;
  size_t in_flight_ = 0;  // with those that are being judged
  std::optional<Stall> stall_;
  status::Requests counts_;
  uint64_t replaced_bytes_ = 0;
  Timer linger_timer_;
  Timer pause_timer_;
  DeferredCall deferred_step_;
};

}  // namespace

std::unique_ptr<Sink> make_sink(const SinkSetup& setup, Destination destination) {
  return std::make_unique<RequestSink>(setup, std::move(destination));
}

}  // namespace rollway::sinks::requests
