#include "node/commands/handlers.h"
#include "node/pipeline/join.h"
#include "shared/base/text.h"
#include "shared/log/log.h"

namespace rollway::commands {
namespace {

using channels::Channel;

// What one request moves or checks.
constexpr size_t kChunkSize = 2 * kMiB;

const ChannelName& validated(const ChannelName& name) {
  if (is_name(name.topology) && is_name(name.channel)) return name;
  throw Error("{} cannot name a channel; {}", quote(name.text()), kNameRule);
}

Channel* find(const ChannelAccess& access, const ChannelName& name) {
  return access.find(validated(name).topology, name.channel);
}

// The same, but it throws Error for a channel that sinks still read.
Channel* find_idle(const ChannelAccess& access, const ChannelName& name) {
  Channel* channel = find(access, name);
  const std::string state = access.state(name.topology, name.channel);
  if (state == "running")
    throw Error("{} is running; first remove it from its topology, or stop the node", name.text());
  if (state == "draining") throw Error("{} is still draining; try again in a few seconds", name.text());
  return channel;
}

std::optional<std::string> trouble_of(const Channel& channel) {
  status::Channel status;
  channel.report(status);
  return status.trouble;
}

QueueInfo describe(const ChannelAccess& access, const std::string& topology, const std::string& name) {
  try {
    Channel* channel = access.find(topology, name);
    if (channel == nullptr) throw Error("the node could not open it; its log says why");
    const std::string state = access.state(topology, name);
    return {topology, name, state, channel->queued(), channel->log().bytes(), trouble_of(*channel)};
  } catch (const Error& error) {
    return {.topology = topology, .channel = name, .state = "unreadable", .trouble = error.what()};
  }
}

void list(const std::string& data_dir, const ChannelAccess& access, const Json& /*request*/,
          const Reply& reply) {
  QueueList list;
  for (const std::string& topology : channels::stored_topologies(data_dir)) {
    for (const std::string& name : channels::stored_channels(data_dir, topology)) {
      QueueInfo queue = describe(access, topology, name);
      if (queue.events > 0 || queue.trouble) list.queues.push_back(std::move(queue));
    }
  }
  reply(to_json(list));
}

CheckPage check_page(const PageRequest& request, const storage::SegmentLog& log) {
  const storage::ReadResult result = log.read(request.place, kChunkSize);
  CheckPage page{result.next.sequence < log.end(), result.next, 0, result.damage};
  for (const storage::LoggedBatch& logged : result.batches) page.intact += logged.batch->events.size();
  return page;
}

void check(const ChannelAccess& access, const Json& request, const Reply& reply) {
  Channel* channel = find(access, from_json<ChannelName>(request));
  if (channel == nullptr) return reply(Json::object());
  reply_from_log(channel->log(), std::bind_front(check_page, from_json<PageRequest>(request)), reply);
}

// A batch leaves one channel only when the other has synced it.
void move(const ChannelAccess& access, const Json& request, const Reply& reply) {
  const auto names = from_json<MoveRequest>(request);
  validated(names.to);
  Channel* from = find_idle(access, names.from);
  if (from == nullptr) return reply(Json::object());
  Channel* to = find(access, names.to);
  if (to == nullptr) throw Error("this node runs no channel {}; name one that it runs", names.to.text());
  if (from->queued() == 0) return from->close([reply] { reply(Json::object()); });

  std::vector<Delivery> deliveries;
  uint64_t events = 0;
  for (size_t bytes = 0; bytes < kChunkSize; bytes += deliveries.back().batch->footprint()) {
    std::optional<Delivery> delivery = from->take();
    if (!delivery) break;
    events += deliveries.emplace_back(std::move(*delivery)).batch->events.size();
  }
  if (deliveries.empty()) {
    if (const auto trouble = trouble_of(*from)) throw Error(*trouble);
    // take() has started a read. This job runs after it, and has the client ask again.
    return reply_from_log(
        from->log(), [](const storage::SegmentLog&) { return Progress{.more = true}; }, reply);
  }

  // The counters must add up while both channels hold the events. Within a topology they are copies.
  const bool shares_counters = &from->counters() == &to->counters();
  (shares_counters ? to->counters().copied : to->counters().in) += events;
  const Callback on_safe = pipeline::after_calls(deliveries.size(), [=] {
    Channel& source = *find(access, names.from);
    for (const Delivery& delivery : deliveries) source.settle(delivery.id, nullptr);
    shares_counters ? source.counters().copied -= events : source.counters().out += events;
    if (source.queued() > 0) return reply(to_json(Progress{.events = events, .more = true}));
    // An empty channel may be gone by the next request, so close it now.
    source.close([=] { reply(to_json(Progress{events})); });
  });
  for (const Delivery& delivery : deliveries) to->put(delivery.batch, on_safe);
  to->strand(nullptr);
}

void discard(const ChannelAccess& access, const Json& request, const Reply& reply) {
  const auto name = from_json<ChannelName>(request);
  Channel* channel = find_idle(access, name);
  if (channel == nullptr) return reply(Json::object());
  const uint64_t events = channel->discard();
  if (access.state(name.topology, name.channel) != "stopped")
    log::warning("{}: `rollwayd queue discard` deleted {} events", name.text(), events);
  channel->close([reply, events] { reply(to_json(Progress{events})); });
}

}  // namespace

void add_queue_handlers(Node& node, const ChannelAccess& access, Handlers& handlers) {
  handlers["queue-list"] = std::bind_front(list, node.settings.data_dir, access);
  handlers["queue-check"] = std::bind_front(check, access);
  handlers["queue-move"] = std::bind_front(move, access);
  handlers["queue-discard"] = std::bind_front(discard, access);
}

}  // namespace rollway::commands
