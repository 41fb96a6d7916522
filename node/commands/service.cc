#include "node/commands/service.h"

#include "node/commands/commands.h"
#include "node/pipeline/engine.h"

namespace rollway::commands {

void answer_from(storage::Spool& spool, std::function<Json(const storage::SegmentLog& log)> job,
                 const Control::Reply& reply) {
  // It replies as it is released, so that there is an answer even if the spool goes first.
  const std::shared_ptr<Json> answer(
      new Json(Json::object()), [reply](const Json* json) { reply(*std::unique_ptr<const Json>(json)); });
  const auto result = std::make_shared<Json>();
  spool.run([result, job = std::move(job)](storage::SegmentLog& log) { *result = job(log); },
            [result, answer](const std::optional<Error>& failure) {
              *answer = failure ? Json::object({{"failed", failure->what()}}) : std::move(*result);
            });
}

storage::Place place_of(const Json& request) {
  const Json& place = request["place"];
  return {static_cast<uint64_t>(place["sequence"].integer()),
          static_cast<uint64_t>(place["offset"].integer())};
}

Json page_after(const storage::Reading& reading, const storage::SegmentLog& log) {
  const Json place = Json::object({{"sequence", reading.next.sequence}, {"offset", reading.next.offset}});
  return Json::object({{"more", reading.next.sequence < log.end()}, {"place", place}});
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
  for (auto& [command, handler] : handlers) node.resource<Control>().serve(command, std::move(handler));
}

}  // namespace rollway::commands
