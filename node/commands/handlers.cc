#include "node/commands/handlers.h"

#include "node/commands/commands.h"
#include "node/pipeline/engine.h"

namespace rollway::commands {

void answer_from(storage::AsyncLog& log, std::function<Json(const storage::SegmentLog& log)> job,
                 const ControlServer::Reply& reply) {
  // It replies as it is released, so that there is an answer even if the spool goes first.
  const std::shared_ptr<Json> answer(
      new Json(Json::object()), [reply](const Json* json) { reply(*std::unique_ptr<const Json>(json)); });
  const auto result = std::make_shared<Json>();
  log.run([result, job = std::move(job)](storage::SegmentLog& log) { *result = job(log); },
          [result, answer](const std::optional<Error>& failure) {
            *answer = failure ? Json::object({{"failed", failure->what()}}) : std::move(*result);
          });
}

storage::LogPosition place_of(const Json& request) {
  const Json& position = request["place"];
  return {static_cast<uint64_t>(position["sequence"].integer()),
          static_cast<uint64_t>(position["offset"].integer())};
}

Json page_after(const storage::ReadResult& result, const storage::SegmentLog& log) {
  const Json position = Json::object({{"sequence", result.next.sequence}, {"offset", result.next.offset}});
  return Json::object({{"more", result.next.sequence < log.end()}, {"place", position}});
}

void serve_backlog_commands(Node& node, pipeline::Engine& engine) {
  const ChannelAccess access{[&engine](const std::string& topology, const std::string& name) {
                               return engine.find_channel(topology, name);
                             },
                             [&engine](const std::string& topology, const std::string& name) {
                               return engine.channel_state(topology, name);
                             }};
  Handlers handlers;
  add_queue_requests(node, access, handlers);
  add_letter_requests(node, handlers);
  for (auto& [command, handler] : handlers) node.resource<ControlServer>().serve(command, std::move(handler));
}

}  // namespace rollway::commands
