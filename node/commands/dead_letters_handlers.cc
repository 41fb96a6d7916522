#include "node/channels/dead_letter_queue.h"
#include "node/commands/handlers.h"
#include "shared/codec/codec.h"

namespace rollway::commands {
namespace {

constexpr size_t kShownAtOnce = 256 * kKiB;

// A request names a shelf by its label. Null if it has been emptied meanwhile.
channels::DeadLetterQueue* find_queue(Node& node, const Json& request) {
  const std::string name = channels::QueueLabel::from_json(request).folder_name();
  for (channels::DeadLetterQueue* queue : node.resource<channels::DeadLetters>().queues()) {
    if (queue->label().folder_name() == name) return queue;
  }
  return nullptr;
}

void list(Node& node, const Json& /*request*/, const ControlServer::Reply& reply) {
  Json groups = Json::list();
  for (channels::DeadLetterQueue* queue : node.resource<channels::DeadLetters>().queues()) {
    Json& group = groups.push(queue->label().to_json());
    group.set("events", queue->events());
    group.set("bytes", queue->log().bytes());
  }
  reply(Json::object({{"dead_letters", std::move(groups)}}));
}

// With "first", only the note of the oldest batch. Events stay text, since they may nest deeper than Json.
Json read_page(const storage::SegmentLog& log, storage::LogPosition from, bool is_first_only) {
  const storage::ReadResult result = log.read(from, is_first_only ? 1 : kShownAtOnce);
  Json page = page_after(result, log);
  for (const storage::LoggedBatch& logged : result.batches) {
    Json& batch = page.at("batches").push(Json::object({{"note", Json::parse(logged.metadata)}}));
    if (is_first_only) break;
    for (const Event& event : logged.batch->events) batch.at("events").push(codec::event_as_json(event));
  }
  return page;
}

void read_letters(Node& node, const Json& request, const ControlServer::Reply& reply) {
  channels::DeadLetterQueue* queue = find_queue(node, request);
  if (queue == nullptr) return reply(Json::object());
  answer_from(
      queue->log(),
      [from = place_of(request), is_first_only = request["first"].flag()](const storage::SegmentLog& log) {
        return read_page(log, from, is_first_only);
      },
      reply);
}

void clear(Node& node, void (channels::DeadLetterQueue::*how)(channels::DeadLetterQueue::Done),
           const Json& request, const ControlServer::Reply& reply) {
  channels::DeadLetterQueue* queue = find_queue(node, request);
  if (queue == nullptr) return reply(Json::object());
  if (how == &channels::DeadLetterQueue::replay && queue->is_clearing()) {
    return reply(Json::object({{"trouble", "they are being replayed, and wait for their destination"}}));
  }
  (queue->*how)([reply](uint64_t events, const std::optional<Error>& failure) {
    Json answer = Json::object({{"events", events}});
    if (failure) answer.set("trouble", failure->what());
    reply(answer);
  });
}

}  // namespace

void add_letter_requests(Node& node, Handlers& handlers) {
  handlers["letters-list"] = std::bind_front(list, std::ref(node));
  handlers["letters-read"] = std::bind_front(read_letters, std::ref(node));
  handlers["letters-replay"] = std::bind_front(clear, std::ref(node), &channels::DeadLetterQueue::replay);
  handlers["letters-discard"] = std::bind_front(clear, std::ref(node), &channels::DeadLetterQueue::discard);
}

}  // namespace rollway::commands
