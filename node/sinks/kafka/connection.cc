#include "node/sinks/kafka/connection.h"

namespace rollway::sinks::kafka {

void ConnectionState::note_fault(bool is_login, const std::string& why) {
  // The first cause stands while the trouble lasts, unless a later one says more.
  const bool says_more = is_login && !is_login_fault_;
  const bool says_less = !is_login && is_login_fault_ && needs_probe_;
  if (says_more || (!is_unreachable_ && !says_less)) {
    fault_ = why;
    is_login_fault_ = is_login;
  }
  needs_probe_ = true;
}

void ConnectionState::note_probe(bool has_answer) {
  if (has_answer) needs_probe_ = false;
  is_unreachable_ = needs_probe_;
}

void ConnectionState::note_delivery() {
  fault_.clear();
  note_probe(true);
}

std::string ConnectionState::trouble(const protocols::kafka::ClientConfig& config) const {
  if (!is_unreachable_) return "";
  return is_login_fault_ ? protocols::kafka::explain_login_failure(config, fault_)
                         : "cannot reach Kafka: " + fault_;
}

}  // namespace rollway::sinks::kafka
