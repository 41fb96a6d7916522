// `rollwayd dead-letters`: the records that it exchanges with a node, the node's handlers, and the command.
#include <algorithm>

#include "node/channels/dead_letter_queue.h"
#include "node/commands/commands.h"
#include "node/commands/control_client.h"
#include "shared/base/table.h"
#include "shared/base/text.h"
#include "shared/codec/codec.h"

namespace rollway::commands {
namespace {

using channels::DeadLetterLabel;
using channels::DeadLetterQueue;

constexpr size_t kPageSize = 256 * kKiB;
constexpr std::string_view kUsage = R"(Usage:
  rollwayd dead-letters list [FILTER...]     how many there are, by origin and reason
  rollwayd dead-letters show [FILTER...]     each event, as a line of JSON
  rollwayd dead-letters replay [FILTER...]   put them back where they came from
  rollwayd dead-letters discard FILTER...    delete them

A FILTER is TOPOLOGY, TOPOLOGY/CHANNEL, TOPOLOGY/SOURCE, reason=REASON, awaits=TOPIC or all.
A dead letter must match every filter.
)";
constexpr const char* kNoDeadLetters = "There are no dead letters.\n";

// A DeadLetterQueue: its label, and its size.
struct DeadLetterGroup {
  std::string topology;
  std::string channel;
  std::string source;
  std::string reason;
  std::string awaits;
  std::optional<uint64_t> events;
  std::optional<uint64_t> bytes;
  std::optional<int64_t> oldest;  // `dead-letters list` fills in these two
  std::optional<std::string> detail;
  ROLLWAY_RECORD((topology), (channel, source, reason, awaits, events, bytes, oldest, detail))

  DeadLetterLabel label() const { return {topology, channel, source, reason, awaits}; }
};

struct DeadLetterList {
  std::vector<DeadLetterGroup> dead_letters;
  ROLLWAY_RECORD((dead_letters), ())
};

struct DeadLetterBatch {
  DeadLetterLabel note;
  std::vector<std::string> events;  // as JSON text, since an event may nest deeper than a Json can
  ROLLWAY_RECORD((note), (events))
};

struct DeadLetterPage {
  bool more = false;
  storage::LogPosition place;
  std::vector<DeadLetterBatch> batches;
  ROLLWAY_RECORD((more, place), (batches))
};

void handle_list(Node& node, const Json& /*request*/, const Reply& reply) {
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

void handle_read(DeadLetterQueue& queue, const Json& request, const Reply& reply) {
  reply_from_log(queue.log(), std::bind_front(read_page, from_json<PageRequest>(request)), reply);
}

void reply_progress(const Reply& reply, uint64_t events, const std::optional<Error>& failure) {
  reply(to_json(failure ? Progress{.events = events, .trouble = failure->what()} : Progress{events}));
}

void handle_replay(DeadLetterQueue& queue, const Json& /*request*/, const Reply& reply) {
  if (!queue.has_operation()) return queue.replay(std::bind_front(reply_progress, reply));
  reply_progress(reply, 0, Error("they are already being replayed, and wait for their destination"));
}

void handle_discard(DeadLetterQueue& queue, const Json& /*request*/, const Reply& reply) {
  queue.discard(std::bind_front(reply_progress, reply));
}

// Passes the queue that a request names to `handler`. The response is empty if that queue has been emptied.
void with_queue(Node& node, decltype(&handle_read) handler, const Json& request, const Reply& reply) {
  const std::string name = from_json<DeadLetterGroup>(request).label().folder_name();
  for (DeadLetterQueue* queue : node.resource<channels::DeadLetters>().queues()) {
    if (queue->label().folder_name() == name) return handler(*queue, request, reply);
  }
  reply(Json::object());
}

std::string origin_of(const DeadLetterGroup& group) {
  return group.topology + "/" + (group.channel.empty() ? group.source : group.channel);
}

std::string name_of(const DeadLetterGroup& group) {
  const std::string awaits = group.awaits.empty() ? "" : " " + printable(group.awaits);
  return fmt::format("{} ({}{})", origin_of(group), group.reason, awaits);
}

// The filters that select a group.
std::vector<std::string> filters_of(const DeadLetterGroup& group) {
  std::vector<std::string> filters{group.topology, origin_of(group), "reason=" + group.reason};
  if (!group.awaits.empty()) filters.push_back("awaits=" + group.awaits);
  return filters;
}

class DeadLettersCommand {
 public:
  DeadLettersCommand(const std::string& data_dir, const CommandLine& line) : line_(line), client_(data_dir) {
    std::ranges::sort(groups_, {}, name_of);
    for (const std::string& filter : line.operands) apply(filter);
  }

  int list() {
    std::vector<std::vector<std::string>> rows{
        {"ORIGIN", "REASON", "AWAITS", "EVENTS", "SIZE", "OLDEST", "DETAIL"}};
    for (DeadLetterGroup& group : groups_) {
      const auto page =
          client_.call<DeadLetterPage>("letters-read", group.label(), PageRequest{.first = true});
      if (!page.batches.empty()) {
        group.oldest = page.batches.front().note.time;
        group.detail = page.batches.front().note.detail;
      }
      rows.push_back({origin_of(group), group.reason, group.awaits, std::to_string(group.events.value_or(0)),
                      format_size(group.bytes.value_or(0)), group.oldest ? format_time(*group.oldest) : "",
                      group.detail.value_or("")});
    }
    const std::string text = groups_.empty() ? kNoDeadLetters : format_table(rows);
    fmt::print("{}", line_.json ? to_json(DeadLetterList{groups_}).dump() + "\n" : text);
    return 0;
  }

  int show() {
    const auto print = [](const DeadLetterPage& page) {
      for (const DeadLetterBatch& batch : page.batches) {
        std::string metadata = to_json(batch.note).dump();
        metadata.pop_back();  // the closing brace
        for (const std::string& event : batch.events) fmt::print("{},\"event\":{}}}\n", metadata, event);
      }
    };
    for (const DeadLetterGroup& group : groups_)
      client_.read_pages<DeadLetterPage>("letters-read", group.label(), print);
    return 0;
  }

  // `done` is the action's past tense, and the key of the total in JSON.
  int replay_or_discard(const std::string& done) {
    int64_t total = 0;
    int status = 0;
    for (const DeadLetterGroup& group : groups_) {
      const auto [events, more, trouble] = client_.call<Progress>("letters-" + line_.action, group.label());
      total += events;
      if (!line_.json && events > 0)
        fmt::print("{} {} of {}.\n", done, format_events(events), name_of(group));
      if (!trouble) continue;
      fmt::print(stderr, "rollwayd: cannot {} {}: {}\n", line_.action, name_of(group), *trouble);
      status = 1;
    }
    if (line_.json) {
      fmt::print("{}\n", Json::object({{lower(done), total}}).dump());
    } else if (groups_.empty()) {
      fmt::print("{}", kNoDeadLetters);
    } else if (line_.action == "replay" && total > 0 && !client_.is_node_running()) {
      fmt::print("They go out when the node starts.\n");
    }
    return status;
  }

 private:
  void apply(const std::string& filter) {
    std::vector<std::string> known;
    for (const DeadLetterGroup& group : groups_) {
      for (const std::string& other : filters_of(group)) {
        if (std::ranges::count(known, other) == 0) known.push_back(other);
      }
    }
    if (std::ranges::count(known, filter) > 0) {
      std::erase_if(groups_,
                    [&](const auto& group) { return std::ranges::count(filters_of(group), filter) == 0; });
    } else if (filter != "all" && !known.empty()) {
      throw Error("no dead letters match {}; {}", quote(filter), suggest(filter, known));
    }
  }

  const CommandLine& line_;
  ControlClient client_;
  std::vector<DeadLetterGroup> groups_ = client_.call<DeadLetterList>("letters-list").dead_letters;
};

}  // namespace

void add_dead_letters_handlers(Node& node, Handlers& handlers) {
  handlers["letters-list"] = std::bind_front(handle_list, std::ref(node));
  handlers["letters-read"] = std::bind_front(with_queue, std::ref(node), handle_read);
  handlers["letters-replay"] = std::bind_front(with_queue, std::ref(node), handle_replay);
  handlers["letters-discard"] = std::bind_front(with_queue, std::ref(node), handle_discard);
}

int run_dead_letters(const std::string& data_dir, const CommandLine& line) {
  const auto command = [&] { return DeadLettersCommand(data_dir, line); };
  if (line.action == "list") return command().list();
  if (line.action == "show") return command().show();
  if (line.action == "replay") return command().replay_or_discard("Replayed");
  if (line.action == "discard") {
    if (line.operands.empty()) return wrong_usage("discard needs a filter, or all", kUsage);
    return command().replay_or_discard("Discarded");
  }
  const std::string hint = suggest(line.action, {"list", "show", "replay", "discard"});
  return wrong_usage(fmt::format("{} is not an action; {}", quote(line.action), hint), kUsage);
}

}  // namespace rollway::commands
