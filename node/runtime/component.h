#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "node/runtime/node.h"
#include "shared/event/batch.h"
#include "shared/json/json.h"

// What sources and sinks implement, and what the graph gives them.
//
// A reload is prepare, commit, retire. A constructor is the prepare step: it runs while the old version
// still does, checks and claims all that could fail, and throws Error to reject the version, with a
// message that starts with the option at fault ("listen: ..."). It must change nothing that destruction
// does not undo. From the commit on, nothing throws.
namespace rollway {

// Where a source hands over its events.
class SourcePort {
 public:
  virtual ~SourcePort() = default;

  // Ask before reading. After a "no", Source::resume() is called when there is room again.
  virtual bool has_room() = 0;

  // Always accepts, so keep batches near 256 KiB. Sets `received` if it is 0. `on_safe` runs, never from
  // inside this call, once every required channel has made the events safe. Batches become safe in any
  // order, also after their source is destroyed, and at a stop perhaps never.
  virtual void emit(std::unique_ptr<Batch> batch, Callback on_safe) = 0;

  // Counts events that arrived but could not be kept.
  virtual void drop(std::string_view reason, uint64_t events) = 0;
};

class Source {
 public:
  virtual ~Source() = default;

  // At a commit every outgoing source is stopped and destroyed, or told to drain, before any incoming one
  // starts.
  virtual void start() = 0;
  // Whether events that never became safe are read or sent again after a restart. If not, the source is
  // drained before it is stopped, and a clean stop saves its undelivered events to disk.
  virtual bool can_reread() const { return true; }
  // Gives up its port or command, and emits what was already sent to it, as room allows. It goes on using its
  // outlet and being resumed until it calls `done`. stop() follows, and comes sooner if the node cannot wait.
  virtual void drain(const Callback& done) { done(); }
  // It emits nothing after this. What it has emitted stays in the channels.
  virtual void stop() = 0;
  virtual void resume() = 0;

  // For --once: whether all that there was to read has been emitted.
  virtual bool is_exhausted() const { return true; }

  // Adds to its status. "trouble" is a sentence on what is wrong now. Keep it small: long lists are cut
  // on their way to ZooKeeper, so put what matters most first.
  virtual void report(Json& /*status*/) const {}

  // What it does with the file at `path`, and how far it is; null if its options have nothing to do with it.
  virtual Json explain(const std::string& /*path*/) const { return {}; }
};

// A batch on loan from a channel to a sink.
struct Delivery {
  uint64_t id = 0;
  BatchPtr batch;
};

// Events that their destination will never take, or not until `awaits` exists.
struct Rejection {
  std::string reason;  // a short code to count by, such as "too_large"
  std::string detail;
  std::string awaits;  // a missing topic's name, or ""
  BatchPtr batch;
};

// How a sink answers the graph. Any of these may be called from inside Sink::send() or recall().
class SinkPort {
 public:
  virtual ~SinkPort() = default;

  // Ends a delivery, exactly once. `unsent` goes back to the channel, in its old place in the order, and
  // counts as a failure of the sink; `rejections` go to the dead letters; all the rest was delivered.
  virtual void settle(uint64_t id, BatchPtr unsent = nullptr, std::vector<Rejection> rejections = {}) = 0;

  // What keeps the sink from delivering now, or "" once nothing does. Logs changes, shows in status,
  // and makes a group look elsewhere.
  virtual void set_trouble(std::string trouble) = 0;

  // The sink may have become ready.
  virtual void wake() = 0;
};

// A sink is destroyed only when it holds no delivery, or as the node stops.
class Sink {
 public:
  virtual ~Sink() = default;

  // The commit: connect now, not in the constructor.
  virtual void start() {}

  // Whether it takes another delivery. A sink that has failed stays unready for its own backoff, and
  // goes on trying to connect by itself.
  virtual bool is_ready() const = 0;
  virtual void send(Delivery delivery) = 0;

  // Settle every delivery soon, without waiting for the destination. The sink may be used again.
  virtual void recall() = 0;

  // Sinks with the same non-empty route send through one ordered queue of the node. A sink replaced by
  // one with its route keeps its deliveries however long they take, since a resend could only repeat
  // them. With another route, the successor briefly waits for them, and they are recalled after 5 s.
  virtual std::string route() const { return ""; }

  virtual void report(Json& /*status*/) const {}
};

// `options` are normalised, and last only for the call. The rest outlives the component.
struct SourceSetup {
  Node& node;
  const std::string& topology;
  const std::string& name;
  const Json& options;
  SourcePort& port;
};

struct SinkSetup {
  Node& node;
  const std::string& topology;
  const std::string& name;
  const Json& options;
  SinkPort& port;
};

// How to make each type of source and sink.
struct Factories {
  std::map<std::string, std::function<std::unique_ptr<Source>(const SourceSetup&)>> sources;
  std::map<std::string, std::function<std::unique_ptr<Sink>(const SinkSetup&)>> sinks;
};

}  // namespace rollway
