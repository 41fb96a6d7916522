#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/base/error.h"
#include "shared/base/units.h"
#include "shared/event/batch.h"

namespace rollway::net {

// The client's half of a protocol, for one connection. It turns batches into messages and reads the
// responses, and knows nothing of sockets, TLS, reloads or retries. Any Error that it throws ends the
// connection, and what was not acknowledged goes back to the channel.
class ClientProtocol {
 public:
  explicit ClientProtocol(size_t max_events = SIZE_MAX) : max_events_(max_events) {}
  virtual ~ClientProtocol() = default;

  // The first bytes to send. No batch is sent until handshake_done().
  virtual std::string handshake() { return ""; }
  virtual bool handshake_done() const { return true; }

  // Consecutive parts, one for each message. By default each has up to `max_events` and 1 MiB.
  virtual std::vector<BatchPtr> split(const BatchPtr& batch) const;
  // An error if this part is too large for the host ever to accept.
  virtual std::optional<Error> check_size(const Batch& /*part*/) const { return std::nullopt; }
  virtual std::string encode(const Batch& part) = 0;

  // Takes one response from the front of `input`, and returns how many more events of the oldest message in
  // flight it acknowledges: 0 for a keep-alive. Nullopt if the response is incomplete.
  virtual std::optional<size_t> read_response(std::string_view& input) = 0;

  // If not 0: after this much idle time ping() is sent, and the host must respond.
  virtual Millis ping_interval() const { return 0ms; }
  virtual std::string ping() const { return ""; }

 private:
  size_t max_events_;
};

}  // namespace rollway::net
