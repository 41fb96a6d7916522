#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "node/kafka/client.h"

namespace rollway::kafka {

// One connection to each broker, shared by all the sinks with its configuration and kept across reloads.
//
// It sees each record through to delivery or to a refusal that is the record's own fault. For anything else
// it tries again without end, if need be with a new client.
class Producer {
 public:
  // librdkafka never forgets a topic, so when a producer has seen this many it is replaced.
  static constexpr size_t kMostTopics = 4096;

  // Throws Error.
  Producer(Loop& loop, Workers& worker, ClientConfig config);
  ~Producer();

  // Has `on_change` called when is_ready() or trouble() may have changed, and twice a second while busy.
  void subscribe(const void* user, Callback on_change) { users_[user] = std::move(on_change); }
  void unsubscribe(const void* user) { users_.erase(user); }

  bool is_ready() const { return !is_unreachable_ && renewal_ == Renewal::kNone; }
  std::string trouble() const;
  // The latest complaint of the client, or "" if something was delivered since.
  const std::string& last_fault() const { return fault_; }

  // Null if there are too many. Valid for a flight that is sent in the same turn of the loop.
  Topic* topic(std::string_view name);
  // Its on_landed may run before this returns.
  void send(const std::shared_ptr<Flight>& flight);
  // Takes the reports that are there, and lands the flights that they finish.
  void catch_up();
  // Drops from the client what sinks have given up, unless that would disturb other flights.
  void forget_abandoned();
  void look_up(std::vector<std::string> topics, Client::Answer answer);

 private:
  enum class Renewal { kNone, kForTopics, kForFault };

  std::unique_ptr<Client> open_client();
  void on_report(std::span<Record* const> records, Verdict verdict, const char* why);
  void on_fault(Fault fault, const std::string& why);
  void narrow(Topic& topic, std::span<Record* const> records, Verdict verdict);
  void try_again(Topic& topic, Record& record, const char* why);
  void feed(Topic& topic);
  void settle();
  void tick();
  void probe();
  void renew();
  void notify();

  Loop& loop_;
  Workers& worker_;
  const ClientConfig config_;
  std::map<const void*, Callback> users_;
  std::map<std::string, Topic, std::less<>> topics_;
  std::set<Topic*> slowed_;  // those that are not flowing
  std::map<uint64_t, std::shared_ptr<Flight>> flights_;
  uint64_t next_serial_ = 0;
  size_t outstanding_ = 0;

  std::string fault_;
  bool is_login_fault_ = false;
  bool is_in_doubt_ = false;
  bool is_probing_ = false;
  bool is_unreachable_ = false;
  Renewal renewal_ = Renewal::kNone;
  Instant opened_at_;

  Timer timer_;
  Lifetime lifetime_;
  std::unique_ptr<Client> client_;
};

}  // namespace rollway::kafka
