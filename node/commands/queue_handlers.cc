#include "node/commands/handlers.h"
#include "node/pipeline/join.h"
#include "shared/base/text.h"
#include "shared/log/log.h"

namespace rollway::commands {
namespace {

constexpr size_t kMovedAtOnce = 2 * kMiB;
constexpr size_t kCheckedAtOnce = 2 * kMiB;

// {"topology", "channel"} in a request.
struct ChannelName {
  explicit ChannelName(const Json& json) : topology(json["topology"].text()), name(json["channel"].text()) {
    if (!is_name(topology) || !is_name(name))
      throw Error("{} cannot name a channel; {}", quote(text()), kNameRule);
  }
  std::string text() const { return topology + "/" + name; }

  std::string topology;
  std::string name;
};

class Queues {
 public:
  Queues(Node& node, ChannelAccess access) : data_dir_(node.settings.data_dir), access_(std::move(access)) {}

  void list(const Json& /*request*/, const ControlServer::Reply& reply) const {
    Json queues = Json::list();
    for (const std::string& topology : channels::stored_topologies(data_dir_)) {
      for (const std::string& name : channels::stored_channels(data_dir_, topology)) {
        Json queue = Json::object({{"topology", topology}, {"channel", name}});
        try {
          describe(ChannelName(queue), queue);
        } catch (const Error& error) {
          queue.set("state", "unreadable");
          queue.set("trouble", error.what());
        }
        if (queue["events"].integer() > 0 || queue.has("trouble")) queues.push(std::move(queue));
      }
    }
    reply(Json::object({{"queues", std::move(queues)}}));
  }

  void check(const Json& request, const ControlServer::Reply& reply) const {
    const ChannelName name(request);
    channels::Channel* channel = access_.find(name.topology, name.name);
    if (channel == nullptr) return reply(Json::object());
    answer_from(
        channel->log(),
        [from = place_of(request)](const storage::SegmentLog& log) {
          const storage::ReadResult result = log.read(from, kCheckedAtOnce);
          uint64_t events = 0;
          for (const storage::LoggedBatch& logged : result.batches) events += logged.batch->events.size();
          Json answer = page_after(result, log);
          answer.set("intact", events);
          for (const storage::DamagedRange& damage : result.damage) {
            answer.at("damage").push(Json::object({{"file", damage.path},
                                                   {"offset", damage.offset},
                                                   {"bytes", damage.size},
                                                   {"events", damage.events}}));
          }
          return answer;
        },
        reply);
  }

  // A batch leaves one channel only when the other has synced it.
  void move(const Json& request, const ControlServer::Reply& reply) const {
    const ChannelName from_name(request["from"]);
    const ChannelName to_name(request["to"]);
    channels::Channel* from = find_idle(from_name);
    if (from == nullptr) return reply(Json::object());
    channels::Channel* to = access_.find(to_name.topology, to_name.name);
    if (to == nullptr) throw Error("this node runs no channel {}; name one that it does", to_name.text());
    if (from->queued() == 0) return from->close([reply] { reply(Json::object()); });

    std::vector<Delivery> deliveries;
    for (size_t bytes = 0; bytes < kMovedAtOnce; bytes += deliveries.back().batch->footprint()) {
      std::optional<Delivery> delivery = from->take();
      if (!delivery) break;
      deliveries.push_back(std::move(*delivery));
    }
    if (deliveries.empty()) return await_reading(*from, reply);

    uint64_t events = 0;
    for (const Delivery& delivery : deliveries) events += delivery.batch->events.size();
    const bool is_one_ledger = &from->counters() == &to->counters();
    (is_one_ledger ? to->counters().copied : to->counters().in) += events;
    const Callback on_safe = pipeline::after_calls(deliveries.size(), [=, access = access_] {
      channels::Channel& lender = *access.find(from_name.topology, from_name.name);
      for (const Delivery& delivery : deliveries) lender.settle(delivery.id, nullptr);
      is_one_ledger ? lender.counters().copied -= events : lender.counters().out += events;
      if (lender.queued() > 0) return reply(Json::object({{"events", events}, {"more", true}}));
      // An empty channel may be gone by the next request.
      lender.close([=] { reply(Json::object({{"events", events}})); });
    });
    for (const Delivery& delivery : deliveries) to->put(delivery.batch, on_safe);
    to->strand(nullptr);
  }

  void discard(const Json& request, const ControlServer::Reply& reply) const {
    const ChannelName name(request);
    channels::Channel* channel = find_idle(name);
    if (channel == nullptr) return reply(Json::object());
    const uint64_t events = channel->discard();
    if (access_.state(name.topology, name.name) != "stopped")
      log::warning("{}: {} events were discarded by hand", name.text(), events);
    channel->close([reply, events] { reply(Json::object({{"events", events}})); });
  }

 private:
  void describe(const ChannelName& name, Json& queue) const {
    channels::Channel* channel = access_.find(name.topology, name.name);
    if (channel == nullptr) throw Error("the node could not open it; its log says why");
    status::Channel status;
    channel->report(status);
    queue.set("state", access_.state(name.topology, name.name));
    queue.set("events", channel->queued());
    queue.set("bytes", channel->log().bytes());
    if (status.trouble) queue.set("trouble", *status.trouble);
  }

  channels::Channel* find_idle(const ChannelName& name) const {
    channels::Channel* channel = access_.find(name.topology, name.name);
    const std::string state = channel == nullptr ? "" : access_.state(name.topology, name.name);
    if (state == "running") {
      throw Error("{} is running; first remove it from its topology, or stop the node", name.text());
    }
    if (state == "draining") throw Error("{} is still draining; try again in a few seconds", name.text());
    return channel;
  }

  static void await_reading(channels::Channel& channel, const ControlServer::Reply& reply) {
    status::Channel status;
    channel.report(status);
    if (status.trouble) throw Error(*status.trouble);
    answer_from(
        channel.log(), [](const storage::SegmentLog&) { return Json::object({{"more", true}}); }, reply);
  }

  std::string data_dir_;
  ChannelAccess access_;
};

}  // namespace

void add_queue_requests(Node& node, const ChannelAccess& access, Handlers& handlers) {
  const Queues queues(node, access);
  handlers["queue-list"] = std::bind_front(&Queues::list, queues);
  handlers["queue-check"] = std::bind_front(&Queues::check, queues);
  handlers["queue-move"] = std::bind_front(&Queues::move, queues);
  handlers["queue-discard"] = std::bind_front(&Queues::discard, queues);
}

}  // namespace rollway::commands
