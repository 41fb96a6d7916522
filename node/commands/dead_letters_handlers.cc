#include "node/commands/handlers.h"
#include "shared/codec/codec.h"

namespace rollway::commands {
namespace {

using channels::DeadLetterLabel;
using channels::DeadLetterQueue;

constexpr size_t kPageSize = 256 * kKiB;

void list(Node& node, const Json& /*request*/, const Reply& reply) {
  DeadLetterList list;
  for (DeadLetterQueue* queue : node.resource<channels::DeadLetters>().queues()) {
    const DeadLetterLabel& label = queue->label();
    list.dead_letters.push_back({label.topology, label.channel, label.source, label.reason, label.awaits,
                                 queue->events(), queue->log().bytes()});
  }
  reply(to_json(list));
}

DeadLetterPage read_page(const PageRequest& request, const storage::SegmentLog& log) {
  const storage::ReadResult result = log.read(request.place, request.first ? 1 : kPageSize);
  DeadLetterPage page{result.next.sequence < log.end(), result.next};
  for (const storage::LoggedBatch& logged : result.batches) {
    page.batches.push_back({from_json<DeadLetterLabel>(Json::parse(logged.metadata))});
    if (request.first) break;
    for (const Event& event : logged.batch->events)
      page.batches.back().events.push_back(codec::event_as_json(event));
  }
  return page;
}

void read(DeadLetterQueue& queue, const Json& request, const Reply& reply) {
  reply_from_log(queue.log(), std::bind_front(read_page, from_json<PageRequest>(request)), reply);
}

void reply_progress(const Reply& reply, uint64_t events, const std::optional<Error>& failure) {
  reply(to_json(failure ? Progress{.events = events, .trouble = failure->what()} : Progress{events}));
}

void replay(DeadLetterQueue& queue, const Json& /*request*/, const Reply& reply) {
  if (!queue.has_operation()) return queue.replay(std::bind_front(reply_progress, reply));
  reply_progress(reply, 0, Error("they are already being replayed, and wait for their destination"));
}

void discard(DeadLetterQueue& queue, const Json& /*request*/, const Reply& reply) {
  queue.discard(std::bind_front(reply_progress, reply));
}

// Passes the queue that a request names to `handler`. The response is empty if that queue has been emptied.
void with_queue(Node& node, decltype(&read) handler, const Json& request, const Reply& reply) {
  const std::string name = from_json<DeadLetterGroup>(request).label().folder_name();
  for (DeadLetterQueue* queue : node.resource<channels::DeadLetters>().queues()) {
    if (queue->label().folder_name() == name) return handler(*queue, request, reply);
  }
  reply(Json::object());
}

}  // namespace

void add_dead_letters_handlers(Node& node, Handlers& handlers) {
  handlers["letters-list"] = std::bind_front(list, std::ref(node));
  handlers["letters-read"] = std::bind_front(with_queue, std::ref(node), read);
  handlers["letters-replay"] = std::bind_front(with_queue, std::ref(node), replay);
  handlers["letters-discard"] = std::bind_front(with_queue, std::ref(node), discard);
}

}  // namespace rollway::commands
