#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "node/sinks/kafka/client.h"
#include "node/sinks/kafka/connection.h"
#include "node/sinks/kafka/topic_table.h"

namespace rollway::sinks::kafka {

// One connection to each broker, shared by all the sinks with its configuration and kept across reloads.
//
// It sees each record through to delivery, or to a refusal that is the fault of the record or of its topic.
// For anything else it tries again without end, if need be with a new client.
class Producer {
 public:
  // librdkafka never forgets a topic, so a client that has seen this many is replaced.
  static constexpr size_t kMaxTopics = 4096;

  // Throws Error.
  Producer(Loop& loop, Workers& worker, protocols::kafka::ClientConfig config);
  ~Producer();

  // Has `on_change` called when is_ready() or trouble() may have changed, and twice a second while busy.
  void subscribe(const void* user, Callback on_change) { users_[user] = std::move(on_change); }
  void unsubscribe(const void* user) { users_.erase(user); }

  bool is_reachable() const { return !connection_.is_unreachable(); }
  bool is_ready() const { return is_reachable() && renewal_ == Renewal::kNone; }
  std::string trouble() const;
  // The latest complaint of the client, or "" if something was delivered since.
  const std::string& last_fault() const { return connection_.fault(); }

  // Valid for a flight that is sent in the same turn of the loop.
  Topic& topic(std::string_view name) { return topics_.get(name); }
  // Its on_done may run before this returns.
  void send(const std::shared_ptr<InFlightDelivery>& flight);
  // Takes the reports that are there, and lands the flights that they finish.
  void poll();
  // Drops from the client what sinks have given up, unless that would disturb other flights.
  void purge_abandoned();

  // Asks the cluster which of these refused topics are worth another try, and lets records through to them.
  void reopen(std::vector<std::string> names, std::function<void(const std::vector<std::string>&)> done);
  // Fetches the cluster's list of topics, unless that is under way.
  void refresh_list();
  const TopicTable& topics() const { return topics_; }

 private:
  enum class Renewal { kNone, kForTopics, kForFault };

  std::unique_ptr<Client> open_client();
  void send_or_reject(Topic& topic, std::span<Record> records);
  void enqueue(Topic& topic, std::span<Record> records);
  void produce(Topic& topic, std::span<Record> records);
  void send_backlog(Topic& topic);

  void on_report(const Client::Report& report);
  void on_failure(Topic& topic, const Client::Report& report);
  void retry(Topic& topic, Record& record, std::string_view why);
  void on_fault(Fault fault, const std::string& why);

  bool may_block(const Topic& topic);
  void check_stalled_topics();
  void time_out(Topic& topic);

  void settle();
  void tick();
  void probe();
  void renew();
  void hand_over_given_up(Topic& topic);
  void notify();

  Loop& loop_;
  Workers& worker_;
  const protocols::kafka::ClientConfig config_;
  std::map<const void*, Callback> users_;
  TopicTable topics_;
  std::set<Topic*> backlogged_;  // those that are not flowing
  std::map<uint64_t, std::shared_ptr<InFlightDelivery>> flights_;
  uint64_t next_serial_ = 0;
  size_t outstanding_ = 0;

  ConnectionState connection_;
  bool is_probing_ = false;
  bool is_listing_ = false;
  bool is_checking_ = false;
  Renewal renewal_ = Renewal::kNone;
  // The fatal error of the last client, until the new one delivers or has lasted a while.
  std::string fatal_error_;
  Instant opened_at_;

  Timer timer_;
  Lifetime lifetime_;
  std::unique_ptr<Client> client_;
};

}  // namespace rollway::sinks::kafka
