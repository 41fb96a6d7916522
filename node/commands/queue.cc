// `rollwayd queue`: the records that it exchanges with a node, the node's handlers, and then the command.
#include <thread>

#include "node/commands/commands.h"
#include "node/commands/control_client.h"
#include "node/pipeline/after_calls.h"
#include "shared/base/table.h"
#include "shared/base/text.h"
#include "shared/log/log.h"

namespace rollway::commands {
namespace {

using channels::Channel;

// What one request moves or checks.
constexpr size_t kChunkSize = 2 * kMiB;
constexpr std::string_view kUsage = R"(Usage, with each CHANNEL as TOPOLOGY/NAME:
  rollwayd queue list                 the backlogs on disk
  rollwayd queue check [CHANNEL...]   read them through, and report damage
  rollwayd queue move FROM TO         append a stopped or removed channel's backlog to another channel
  rollwayd queue discard CHANNEL...   delete a stopped or removed channel's backlog
)";
constexpr const char* kNoBacklog = "No channel has a backlog on disk.\n";

struct ChannelName {
  std::string topology;
  std::string channel;
  ROLLWAY_RECORD((topology, channel), ())

  std::string text() const { return topology + "/" + channel; }
};

struct QueueInfo {
  std::string topology;
  std::string channel;
  std::string state;
  std::optional<int64_t> events;  // these two are unknown if the state is "unreadable"
  std::optional<int64_t> bytes;
  std::optional<std::string> trouble;
  std::optional<int64_t> intact;  // `queue check` fills in these three
  std::optional<int64_t> lost;
  std::optional<std::vector<storage::DamagedRange>> damage;
  ROLLWAY_RECORD((topology, channel, state), (events, bytes, trouble, intact, lost, damage))

  ChannelName name() const { return {topology, channel}; }
};

struct QueueList {
  std::vector<QueueInfo> queues;
  ROLLWAY_RECORD((queues), ())
};

struct CheckPage {
  bool more = false;
  storage::LogPosition place;
  int64_t intact = 0;
  std::vector<storage::DamagedRange> damage;
  ROLLWAY_RECORD((more, place, intact), (damage))
};

struct MoveRequest {
  ChannelName from;
  ChannelName to;
  ROLLWAY_RECORD((from, to), ())
};

ChannelName validated(const ChannelName& name) {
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

void handle_list(const std::string& data_dir, const ChannelAccess& access, const Json& /*request*/,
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

void handle_check(const ChannelAccess& access, const Json& request, const Reply& reply) {
  Channel* channel = find(access, from_json<ChannelName>(request));
  if (channel == nullptr) return reply(Json::object());
  reply_from_log(channel->log(), std::bind_front(check_page, from_json<PageRequest>(request)), reply);
}

// A batch leaves one channel only when the other has synced it.
void handle_move(const ChannelAccess& access, const Json& request, const Reply& reply) {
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
    for (const Delivery& delivery : deliveries) source.end_delivery(delivery.id, nullptr);
    shares_counters ? source.counters().copied -= events : source.counters().out += events;
    if (source.queued() > 0) return reply(to_json(Progress{.events = events, .more = true}));
    // An empty channel may be gone by the next request, so close it now.
    source.close([=] { reply(to_json(Progress{events})); });
  });
  for (const Delivery& delivery : deliveries) to->put(delivery.batch, on_safe);
  to->strand(nullptr);
}

void handle_discard(const ChannelAccess& access, const Json& request, const Reply& reply) {
  const auto name = from_json<ChannelName>(request);
  Channel* channel = find_idle(access, name);
  if (channel == nullptr) return reply(Json::object());
  const uint64_t events = channel->discard();
  if (access.state(name.topology, name.channel) != "stopped")
    log::warning("{}: `rollwayd queue discard` deleted {} events", name.text(), events);
  channel->close([reply, events] { reply(to_json(Progress{events})); });
}

class QueueCommand {
 public:
  QueueCommand(const std::string& data_dir, const CommandLine& line) : line_(line), client_(data_dir) {}

  int list() const {
    std::vector<std::vector<std::string>> rows{{"CHANNEL", "STATE", "EVENTS", "SIZE", "TROUBLE"}};
    for (const QueueInfo& queue : queues_) {
      rows.push_back({queue.name().text(), queue.state, to_json(queue.events).text(),
                      format_size(queue.bytes.value_or(0)), queue.trouble.value_or("")});
    }
    print(to_json(QueueList{queues_}), queues_.empty() ? kNoBacklog : format_table(rows));
    return 0;
  }

  int check() {
    QueueList checked{line_.operands.empty() ? queues_ : find_operands()};
    std::string text;
    int status = 0;
    for (QueueInfo& queue : checked.queues) {
      text += fmt::format("{}: {}", queue.name().text(), check_one(queue));
      if (queue.lost > 0 || queue.trouble) status = 1;
    }
    print(to_json(checked), text.empty() ? kNoBacklog : text);
    return status;
  }

  int move() {
    const ChannelName from = find(line_.operands[0]).name();
    const std::vector<std::string> parts = split(line_.operands[1], '/');
    if (parts.empty() || parts.size() > 2)
      throw Error("expected TOPOLOGY/NAME, not {}", quote(line_.operands[1]));
    const ChannelName to{parts.size() == 2 ? parts.front() : from.topology, parts.back()};
    if (from.text() == to.text()) throw Error("{} cannot be moved to itself", from.text());
    int64_t events = 0;
    for (Progress progress{.more = true}; progress.more; events += progress.events) {
      progress = client_.call<Progress>("queue-move", MoveRequest{from, to});
      if (progress.more && progress.events == 0) std::this_thread::sleep_for(1ms);  // it waits for its disk
    }
    print(Json::object({{"from", from.text()}, {"to", to.text()}, {"moved", events}}),
          fmt::format("Moved {} from {} to {}.{}\n", format_events(events), from.text(), to.text(),
                      client_.is_node_running() ? "" : " They go out when a channel of that name runs."));
    return 0;
  }

  int discard() {
    int64_t total = 0;
    for (const QueueInfo& queue : find_operands()) {
      const int64_t events = client_.call<Progress>("queue-discard", queue.name()).events;
      total += events;
      if (!line_.json) fmt::print("Discarded {} from {}.\n", format_events(events), queue.name().text());
    }
    print(Json::object({{"discarded", total}}), "");
    return 0;
  }

 private:
  void print(const Json& json, const std::string& text) const {
    fmt::print("{}", line_.json ? json.dump() + "\n" : text);
  }

  // The topology may be left out where the name alone is enough.
  QueueInfo find(const std::string& operand) const {
    std::vector<std::string> names;
    std::vector<QueueInfo> found;
    for (const QueueInfo& queue : queues_) {
      names.push_back(queue.name().text());
      if (names.back() == operand || queue.channel == operand) found.push_back(queue);
    }
    if (found.size() == 1) return found.front();
    if (names.empty()) throw Error("{} has no backlog on disk, nor has any other channel", quote(operand));
    const char* problem = found.empty() ? "has no backlog on disk" : "is in several topologies";
    throw Error("{} {}; {}", quote(operand), problem, suggest(operand, names));
  }

  std::vector<QueueInfo> find_operands() const {
    std::vector<QueueInfo> queues;
    queues.reserve(line_.operands.size());
    for (const std::string& operand : line_.operands) queues.push_back(find(operand));
    return queues;
  }

  // Adds the findings to `queue`, and returns them as text.
  std::string check_one(QueueInfo& queue) {
    if (queue.state == "unreadable") return queue.trouble.value_or("") + "\n";
    int64_t& intact = queue.intact.emplace();
    int64_t& lost = queue.lost.emplace();
    queue.damage.emplace();
    std::string details;
    client_.read_pages<CheckPage>("queue-check", queue.name(), [&](const CheckPage& page) {
      intact += page.intact;
      for (const storage::DamagedRange& range : page.damage) {
        lost += queue.damage->emplace_back(range).events;
        details +=
            fmt::format("  {} at byte {} of {}\n", format_events(range.events), range.offset, range.file);
      }
    });
    if (lost > 0) details += "  No repair is needed: the node skips the damage and delivers the rest.\n";
    const std::string summary = lost == 0 ? "no damage" : fmt::format("{} lost to damage", lost);
    return fmt::format("{} intact, {}\n{}", format_events(intact), summary, details);
  }

  const CommandLine& line_;
  ControlClient client_;
  const std::vector<QueueInfo> queues_ = client_.call<QueueList>("queue-list").queues;
};

}  // namespace

void add_queue_handlers(Node& node, const ChannelAccess& access, Handlers& handlers) {
  handlers["queue-list"] = std::bind_front(handle_list, node.settings.data_dir, access);
  handlers["queue-check"] = std::bind_front(handle_check, access);
  handlers["queue-move"] = std::bind_front(handle_move, access);
  handlers["queue-discard"] = std::bind_front(handle_discard, access);
}

int run_queue(const std::string& data_dir, const CommandLine& line) {
  const auto command = [&] { return QueueCommand(data_dir, line); };
  const std::string& action = line.action;
  const size_t count = line.operands.size();
  if (action == "check") return command().check();
  if (action == "list") return count == 0 ? command().list() : wrong_usage("list takes no channel", kUsage);
  if (action == "move") return count == 2 ? command().move() : wrong_usage("move needs two channels", kUsage);
  if (action == "discard")
    return count > 0 ? command().discard() : wrong_usage("discard needs a channel", kUsage);
  const std::string hint = suggest(action, {"list", "check", "move", "discard"});
  return wrong_usage(fmt::format("{} is not an action; {}", quote(action), hint), kUsage);
}

}  // namespace rollway::commands
