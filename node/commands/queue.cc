#include <thread>

#include "node/commands/commands.h"
#include "node/commands/control_client.h"
#include "shared/base/table.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

constexpr std::string_view kUsage = R"(Usage, with each CHANNEL as TOPOLOGY/NAME:
  rollwayd queue list                 the backlogs on disk
  rollwayd queue check [CHANNEL...]   read them through, and report damage
  rollwayd queue move FROM TO         append a stopped or removed channel's backlog to another channel
  rollwayd queue discard CHANNEL...   delete a stopped or removed channel's backlog
)";
constexpr const char* kNoBacklog = "No channel has a backlog on disk.\n";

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
