#pragma once

#include <string>

#include "node/protocols/kafka/client_config.h"

namespace rollway::sinks::kafka {

// Whether a producer can reach its cluster, and if not why.
// Brokers also close idle connections, so a fault only raises a doubt. It is trouble if no broker then
// answers.
class ConnectionState {
 public:
  void note_fault(bool is_login, const std::string& why);
  void note_probe(bool has_answer);
  void note_delivery();

  bool needs_probe() const { return needs_probe_; }
  bool is_unreachable() const { return is_unreachable_; }
  const std::string& fault() const { return fault_; }
  // "" unless it is unreachable.
  std::string trouble(const protocols::kafka::ClientConfig& config) const;

 private:
  std::string fault_;
  bool is_login_fault_ = false;
  bool needs_probe_ = false;
  bool is_unreachable_ = false;
};

}  // namespace rollway::sinks::kafka
