#include "node/channels/dead_letter_queue.h"
#include "node/commands/service.h"
#include "shared/codec/codec.h"

namespace rollway::commands {
namespace {

constexpr size_t kShownAtOnce = 256 * kKiB;

// A request names a shelf by its label. Null if it has been emptied meanwhile.
channels::DeadLetterQueue* find_shelf(Node& node, const Json& request) {
  const std::string name = channels::QueueLabel::from_json(request).folder_name();
  for (channels::DeadLetterQueue* shelf : node.resource<channels::DeadLetters>().queues()) {
    if (shelf->label().folder_name() == name) return shelf;
  }
  return nullptr;
}

void list(Node& node, const Json& /*request*/, const Control::Reply& reply) {
  Json groups = Json::list();
  for (channels::DeadLetterQueue* shelf : node.resource<channels::DeadLetters>().queues()) {
    Json& group = groups.push(shelf->label().to_json());
    group.set("events", shelf->events());
    group.set("bytes", shelf->spool().bytes());
  }
  reply(Json::object({{"dead_letters", std::move(groups)}}));
}

// With "first", only the note of the oldest batch. Events stay text, since they may nest deeper than Json.
Json read_page(const storage::SegmentLog& log, storage::Place from, bool is_first_only) {
  const storage::Reading reading = log.read(from, is_first_only ? 1 : kShownAtOnce);
  Json page = page_after(reading, log);
  for (const storage::LoggedBatch& logged : reading.batches) {
    Json& batch = page.at("batches").push(Json::object({{"note", Json::parse(logged.note)}}));
    if (is_first_only) break;
    for (const Event& event : logged.batch->events) batch.at("events").push(codec::event_as_json(event));
  }
  return page;
}

void read_letters(Node& node, const Json& request, const Control::Reply& reply) {
  channels::DeadLetterQueue* shelf = find_shelf(node, request);
  if (shelf == nullptr) return reply(Json::object());
  answer_from(
      shelf->spool(),
      [from = place_of(request), is_first_only = request["first"].flag()](const storage::SegmentLog& log) {
        return read_page(log, from, is_first_only);
      },
      reply);
}

void clear(Node& node, void (channels::DeadLetterQueue::*how)(channels::DeadLetterQueue::Done),
           const Json& request, const Control::Reply& reply) {
  channels::DeadLetterQueue* shelf = find_shelf(node, request);
  if (shelf == nullptr) return reply(Json::object());
  if (how == &channels::DeadLetterQueue::replay && shelf->is_clearing()) {
    return reply(Json::object({{"trouble", "they are being replayed, and wait for their destination"}}));
  }
  (shelf->*how)([reply](uint64_t events, const std::optional<Error>& failure) {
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
