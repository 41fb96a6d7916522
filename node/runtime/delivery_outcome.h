#pragma once

#include <map>
#include <vector>

#include "node/runtime/sink.h"

namespace rollway {

// Collects what became of each event of a delivery, for SinkPort::settle(). An event counts as delivered
// unless it is marked, which may happen once. Events are named by their index, and marked in any order.
class DeliveryOutcome {
 public:
  explicit DeliveryOutcome(Delivery delivery) : delivery_(std::move(delivery)) {}

  const BatchPtr& batch() const { return delivery_.batch; }

  void mark_unsent(size_t index) { unsent_.push_back(index); }
  // Events with equal causes become one rejection.
  void reject(size_t index, const RejectionCause& cause) { rejected_[cause].push_back(index); }

  std::vector<Rejection> rejections() const;
  void settle(SinkPort& port) const;

 private:
  BatchPtr select(std::vector<size_t> indices) const;

  Delivery delivery_;
  std::vector<size_t> unsent_;
  std::map<RejectionCause, std::vector<size_t>> rejected_;
};

}  // namespace rollway
