#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "shared/base/units.h"
#include "shared/event/batch.h"
#include "shared/json/json.h"

// The listening half of a protocol. It turns bytes into batches and answers, and knows nothing of
// sockets, TLS, reloads or backpressure.
namespace rollway::net {

// The client, as a session sees it.
class ConnectionHandle {
 public:
  virtual ~ConnectionHandle() = default;

  // Sends `answer` once this batch and all before it are safe. The batch may be null or empty.
  virtual void emit(std::unique_ptr<Batch> batch, std::string response) = 0;
  // Sends at once, ahead of the answers that wait.
  virtual void send(std::string bytes) = 0;
  // Reads no more, and closes after the last answer.
  virtual void close_after_responses() = 0;
  // Counts events that arrived but could not be kept.
  virtual void drop(std::string_view reason, uint64_t events) = 0;
  // The options of the source that runs now, which a reload may change between calls.
  virtual const Json& options() const = 0;
};

class ServerProtocol {
 public:
  virtual ~ServerProtocol() = default;

  // Takes what it can from the front of `input`, emitting about one batch at most, and returns whether it
  // can go on without more input. Throws Error to end the connection.
  virtual bool consume(std::string_view& input) = 0;
  // The client has closed its side, leaving `rest`.
  virtual void finish(std::string_view /*rest*/) {}

  // While this holds it emits nothing, and is served even though the channels are full.
  virtual bool in_handshake() const { return false; }
  // How many bytes to read next, after `rest`. Bytes left in the kernel cost the node nothing.
  virtual size_t read_size_hint(std::string_view /*rest*/) const { return 64 * kKiB; }
  // The memory that it holds for a message that is not yet whole.
  virtual size_t footprint() const { return 0; }
  // Whether the client sends again what was not answered. If not, all that it sent is read even once it has
  // gone.
  virtual bool client_resends() const { return true; }

  // Whether the client is told anything. If not, the node may close its own side while it still reads.
  virtual bool sends_responses() const { return true; }

  // What brings a client up to date after a reload has changed the options, or "".
  virtual std::string reload_message() { return ""; }

  // If not 0: how long a client may wait for room or for an answer before it is dismissed with apology().
  virtual Millis max_wait() const { return 0ms; }
  virtual std::string timeout_response() const { return ""; }

  // What tells a client that waits that the node is alive, or "".
  virtual std::string keep_alive() const { return ""; }
  // The last bytes before the node closes the connection, or "".
  virtual std::string close_message(std::string_view /*reason*/) const { return ""; }
};

using ServerProtocolFactory = std::function<std::unique_ptr<ServerProtocol>(ConnectionHandle& peer)>;

}  // namespace rollway::net
