#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "node/channels/channel.h"
#include "node/commands/control_server.h"

// The node's side of the local commands. Each request does a bounded piece of work and keeps no state, so an
// interrupted command leaves nothing half done, and a running node is never blocked for long.
// The node may be of an older release than the command, so the keys of the records must not change.
namespace rollway::commands {

// A log is read in pages. If a page has `more`, the next request starts at its `place`.
struct PageRequest {
  storage::LogPosition place;
  bool first = false;  // only the metadata of the oldest batch
  ROLLWAY_RECORD((place), (first))
};

// What one request moved, replayed or discarded.
struct Progress {
  uint64_t events = 0;
  bool more = false;  // send the request again
  std::optional<std::string> trouble;
  ROLLWAY_RECORD((), (events, more, trouble))
};

// How the handlers reach channels: through the engine, or by opening them.
struct ChannelAccess {
  // Null if there is no such channel. May throw Error.
  std::function<channels::Channel*(const std::string& topology, const std::string& name)> find;
  // "running", "draining", "stranded" or "stopped".
  std::function<std::string(const std::string& topology, const std::string& name)> state;
};

void add_queue_handlers(Node& node, const ChannelAccess& access, Handlers& handlers);
void add_dead_letters_handlers(Node& node, Handlers& handlers);

// Runs `job` on the log, and replies with the record that it returns or the Error that it throws.
void reply_from_log(storage::AsyncLog& log, auto job, const Reply& reply) {
  // The deleter replies, so that there is a response even if the log is destroyed before the job runs.
  const std::shared_ptr<Json> response(new Json(Json::object()),
                                       [reply](Json* json) { reply(*std::unique_ptr<Json>(json)); });
  log.call(std::move(job), [response](const std::optional<Error>& failure, const auto& record) {
    *response = failure ? to_json(Failure{failure->what()}) : to_json(record);
  });
}

}  // namespace rollway::commands
