#pragma once

#include <functional>
#include <string>
#include <vector>

#include "node/runtime/component.h"

namespace rollway {

// Where dead letters came from, and where a replay puts them: a channel, or else a source.
struct LetterOrigin {
  std::string topology;
  std::string channel;
  std::string source;
};

// The node's durable store of events that could not be processed or delivered, within a quota.
class DeadLetters : public Resource {
 public:
  enum class Offer { kTaken, kBusy, kGone };
  // Puts a batch back into the running graph. Once `on_safe` runs, the store forgets it.
  // After kBusy try again shortly; kGone means that the origin does not run.
  using Replayer = std::function<Offer(const LetterOrigin& origin, BatchPtr batch, Callback on_safe)>;

  explicit DeadLetters(Node& node);
  ~DeadLetters() override;

  void set_replayer(Replayer replayer);

  // Calls `on_safe`, never from inside this call, once the events are synced. While the quota or the
  // disk is full it waits, which is what slows the sources.
  void put(const LetterOrigin& origin, Rejection rejection, Callback on_safe);

  // What a channel's letters wait for, also from before a restart.
  std::vector<std::string> awaited(const std::string& topology, const std::string& channel) const;
  // Replays those that wait for `awaits`, oldest first. Does nothing if that is already under way.
  void release(const std::string& topology, const std::string& channel, const std::string& awaits);

  void close(const Callback& done) override;
  void report(Json& status) const override;
};

}  // namespace rollway
