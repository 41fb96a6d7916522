#pragma once

#include <map>

#include "node/runtime/delivery_outcome.h"
#include "node/sinks/requests/request.h"

namespace rollway::sinks::requests {

// The deliveries that a sink holds. Their events end in any order, a slice at a time, and a delivery is
// settled with its last one.
class OpenDeliveries {
 public:
  explicit OpenDeliveries(SinkPort& port) : port_(port) {}

  Slice add(Delivery delivery);

  // The destination has discarded `discarded` of them, for `why`.
  void deliver(const Slice& slice, size_t discarded = 0, const Verdict& why = {});
  void reject(const Slice& slice, const RejectionCause& cause);
  // Returns the events to the channel.
  void give_back(const Slice& slice);

  // How many events were delivered so far.
  uint64_t delivered() const { return delivered_; }
  const status::ByName<status::Refused>& refused() const { return refused_; }

 private:
  struct Open {
    DeliveryOutcome outcome;
    size_t events_left = 0;
    std::map<std::string, size_t> discarded;  // by reason
  };

  void note_refused(const std::string& reason, const std::string& detail, size_t events);
  void end(const Slice& slice);

  SinkPort& port_;
  std::map<uint64_t, Open> open_;
  uint64_t delivered_ = 0;
  status::ByName<status::Refused> refused_;
};

}  // namespace rollway::sinks::requests
