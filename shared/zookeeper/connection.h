#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "shared/zookeeper/handle.h"

namespace rollway::zookeeper {

struct ClientOptions {
  std::string hosts;                     // "a:2181,b:2181"
  std::string root;                      // the absolute path to which all others are relative
  std::vector<std::string> credentials;  // each "user:password"
  Millis session_timeout = 10s;
  // How long a call waits for a connection before it throws Unreachable.
  Millis connect_timeout = 10s;
  // The longest random pause before a replaced session is used, so that a fleet does not return at once.
  Millis jitter = 0ms;
  // Called with the reason when ZooKeeper becomes unreachable, and with nullopt when it is back.
  std::function<void(const std::optional<std::string>& trouble)> on_trouble = nullptr;
};

// Splits "HOSTS[/chroot]" into `hosts` and `root`. A host without a port gets 2181. Throws Error.
ClientOptions parse_ensemble(std::string_view text);

// A session that is replaced whenever it expires or stays unreachable, and the cache of what it has read.
// One thread calls it; any may call update() and interrupt().
class Connection {
 public:
  using Cache = std::map<std::string, ZnodePtr>;

  explicit Connection(ClientOptions options) : options(std::move(options)) {}

  // Waits for a connected session. Throws Unreachable when the connect timeout has passed, from `since`.
  Handle& connect(Instant since);

  // Pauses before a lost request is retried, and throws like connect().
  void after_loss(Instant since);
  // Ends the session.
  void close();

  // Waits, with `mutex` free, until `done` holds, which is checked with it held. False at `deadline`.
  // Throws Unreachable after interrupt().
  bool await(Instant deadline, const std::function<bool()>& done);
  // Runs `change` with `mutex` held, and has await() look again.
  void update(const std::function<void()>& change);

  void interrupt();

  ClientOptions options;

  // It guards the three below. Whatever is in a cache is watched, and leaves it when it changes.
  std::mutex mutex;
  Cache data;
  Cache listings;
  uint64_t changes = 0;

 private:
  void open();
  void throw_if_timed_out(Instant since) const;
  void report(const std::optional<std::string>& trouble);
  void pause(Millis longest);

  std::condition_variable changed_;
  Handle::State state_ = Handle::State::kConnecting;
  Instant state_since_;
  bool is_interrupted_ = false;

  bool is_fresh_ = false;
  bool has_failed_ = false;
  std::optional<std::string> trouble_;
  // Last, so that its thread ends before what it uses.
  std::unique_ptr<Handle> handle_;
};

}  // namespace rollway::zookeeper
