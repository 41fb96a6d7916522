#pragma once

#include <functional>
#include <map>
#include <string>

#include "node/channels/channel.h"
#include "node/commands/control_server.h"

// The requests behind the commands. Each does a bounded piece of work and keeps no state, so a command
// that is interrupted leaves nothing half done, and a running node is never held up for long.
namespace rollway::commands {

// How the requests reach channels: through the engine, or by opening them.
struct ChannelAccess {
  // Null if there is no such channel. May throw Error.
  std::function<channels::Channel*(const std::string& topology, const std::string& name)> find;
  // "running", "draining", "stranded" or "stopped".
  std::function<std::string(const std::string& topology, const std::string& name)> state;
};

using Handlers = std::map<std::string, ControlServer::Handler>;

void add_queue_requests(Node& node, const ChannelAccess& access, Handlers& handlers);
void add_letter_requests(Node& node, Handlers& handlers);

// Answers with what `job` returns, or throws, when it has had its turn on the spool.
void answer_from(storage::AsyncLog& log, std::function<Json(const storage::SegmentLog& log)> job,
                 const ControlServer::Reply& reply);

// A long reading goes in pages. An answer with "more" names the place from which the next request starts.
storage::LogPosition place_of(const Json& request);
Json page_after(const storage::ReadResult& result, const storage::SegmentLog& log);

}  // namespace rollway::commands
