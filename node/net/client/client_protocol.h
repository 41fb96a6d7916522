#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/event/batch.h"
#include "shared/json/json.h"

namespace rollway::net {

// The sending half of a protocol, for one connection. It turns batches into messages and reads the
// answers, and knows nothing of sockets, TLS, reloads or retries. Any Error that it throws ends the
// connection, and what was not acknowledged goes back to the channel.
class ClientProtocol {
 public:
  virtual ~ClientProtocol() = default;

  // What it says first. No batch is sent until handshake_done().
  virtual std::string handshake() { return ""; }
  virtual bool handshake_done() const { return true; }

  // Consecutive parts of the batch, each to be one message.
  virtual std::vector<BatchPtr> split(const BatchPtr& batch) const = 0;
  // Why the peer can never take this part, or "".
  virtual std::string why_too_large(const Batch& /*part*/) const { return ""; }
  virtual std::string encode(const Batch& part) = 0;

  // Takes one answer from the front of `input`, and returns how many more events of the oldest unfinished
  // message it acknowledges: 0 for a sign of life. Nullopt if there is no whole answer.
  virtual std::optional<size_t> read_response(std::string_view& input) = 0;

  // What to send after this long with nothing to say, which the peer must answer. Never, if 0.
  virtual Millis ping_interval() const { return 0ms; }
  virtual std::string ping() const { return ""; }
};

using ClientProtocolFactory = std::function<std::unique_ptr<ClientProtocol>(const Json& options)>;

}  // namespace rollway::net
