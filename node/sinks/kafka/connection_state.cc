#include "node/sinks/kafka/connection_state.h"

namespace rollway::sinks::kafka {

void ConnectionState::note_fault(bool is_login, const std::string& why) {
  // The first cause stands while the trouble lasts, unless a later one says more.
  const bool says_more = is_login && !is_login_fault_;
  const bool says_less = !is_login && is_login_fault_ && is_in_doubt_;
  if (says_more || (!is_unreachable_ && !says_less)) {
    fault_ = why;
    is_login_fault_ = is_login;
  }
  is_in_doubt_ = true;
}

void ConnectionState::note_probe(bool has_answer) {
  if (has_answer) is_in_doubt_ = false;
  is_unreachable_ = is_in_doubt_;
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
