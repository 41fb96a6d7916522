#include "node/commands/commands.h"
#include "node/commands/control_client.h"
#include "node/commands/messages.h"
#include "shared/base/error.h"
#include "shared/base/table.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::commands {
namespace {

constexpr std::string_view kUsage = R"(Usage, with each CHANNEL as TOPOLOGY/NAME:
  rollwayd queue list                 the backlogs on disk
  rollwayd queue check [CHANNEL...]   read them through, and report damage
  rollwayd queue move FROM TO         append a stopped or removed channel's backlog to another channel
  rollwayd queue discard CHANNEL...   delete a stopped or removed channel's backlog
)";

std::string name_of(const Json& queue) { return queue["topology"].text() + "/" + queue["channel"].text(); }

class QueueCommand {
 public:
  explicit QueueCommand(const BacklogArguments& arguments)
      : arguments_(arguments), client_(arguments.data_dir), queues_(client_.ask("queue-list")["queues"]) {}

  int list() const {
    std::vector<std::vector<std::string>> rows{{"CHANNEL", "STATE", "EVENTS", "SIZE", "TROUBLE"}};
    for (const Json& queue : queues_.items()) {
      rows.push_back({name_of(queue), queue["state"].text(), queue["events"].text(),
                      format_size(queue["bytes"].integer()), queue["trouble"].text()});
    }
    print(Json::object({{"queues", queues_}}), rows.size() > 1 ? format_table(rows) : std::string(kNothing));
    return 0;
  }

  int check() {
    Json results = Json::list();
    std::string text;
    bool is_sound = true;
    for (const Json& queue : arguments_.operands.empty() ? queues_.items() : named()) {
      const Json& result = results.push(check_one(queue));
      is_sound &= result["lost"].integer() == 0 && !result.has("trouble");
      text += describe_check(result);
    }
    print(Json::object({{"queues", results}}), text.empty() ? std::string(kNothing) : text);
    return is_sound ? 0 : 1;
  }

  int move() {
    const Json from = find(arguments_.operands[0]);
    std::vector<std::string> parts = split(arguments_.operands[1], '/');
    if (parts.size() == 1) parts.insert(parts.begin(), from["topology"].text());
    if (parts.size() != 2) throw Error("expected TOPOLOGY/NAME, not {}", quote(arguments_.operands[1]));
    const Json to = Json::object({{"topology", parts[0]}, {"channel", parts[1]}});
    if (name_of(from) == name_of(to)) throw Error("{} cannot be moved to itself", name_of(from));
    int64_t events = 0;
    client_.ask_pages("queue-move", Json::object({{"from", from}, {"to", to}}),
                      [&events](const Json& page) { events += page["events"].integer(); });
    print(Json::object({{"from", name_of(from)}, {"to", name_of(to)}, {"moved", events}}),
          fmt::format("Moved {} from {} to {}.{}\n", count_of_events(events), name_of(from), name_of(to),
                      client_.is_node_running() ? "" : " They go out when a channel of that name runs."));
    return 0;
  }

  int discard() {
    int64_t total = 0;
    for (const Json& queue : named()) {
      const int64_t events = client_.ask("queue-discard", queue)["events"].integer();
      total += events;
      if (!arguments_.json) fmt::print("Discarded {} from {}.\n", count_of_events(events), name_of(queue));
    }
    print(Json::object({{"discarded", total}}), "");
    return 0;
  }

 private:
  static constexpr std::string_view kNothing = "No channel has a backlog on disk.\n";

  void print(const Json& json, const std::string& text) const {
    fmt::print("{}", arguments_.json ? json.dump() + "\n" : text);
  }

  // The topology may be left out where the name alone is enough.
  Json find(const std::string& operand) const {
    std::vector<std::string> names;
    std::vector<Json> found;
    for (const Json& queue : queues_.items()) {
      names.push_back(name_of(queue));
      if (names.back() == operand || queue["channel"].text() == operand) found.push_back(queue);
    }
    if (found.size() == 1) return found.front();
    if (names.empty()) throw Error("{} has no backlog on disk, nor has any other channel", quote(operand));
    throw Error("{} {}; {}", quote(operand),
                found.empty() ? "has no backlog on disk" : "is in several topologies",
                suggest(operand, names));
  }

  std::vector<Json> named() const {
    std::vector<Json> queues;
    queues.reserve(arguments_.operands.size());
    for (const std::string& operand : arguments_.operands) queues.push_back(find(operand));
    return queues;
  }

  Json check_one(Json queue) {
    if (queue["state"].text() == "unreadable") return queue;
    int64_t intact = 0;
    int64_t lost = 0;
    Json damage = Json::list();
    client_.ask_pages("queue-check", queue, [&](const Json& page) {
      intact += page["intact"].integer();
      for (const Json& part : page["damage"].items()) lost += damage.push(part)["events"].integer();
    });
    queue.set("intact", intact);
    queue.set("lost", lost);
    queue.set("damage", std::move(damage));
    return queue;
  }

  static std::string describe_check(const Json& result) {
    if (!result.has("intact")) return fmt::format("{}: {}\n", name_of(result), result["trouble"].text());
    const int64_t lost = result["lost"].integer();
    std::string text =
        fmt::format("{}: {} intact, {}\n", name_of(result), count_of_events(result["intact"].integer()),
                    lost == 0 ? "no damage" : fmt::format("{} lost to damage", lost));
    for (const Json& part : result["damage"].items()) {
      text += fmt::format("  {} at byte {} of {}\n", count_of_events(part["events"].integer()),
                          part["offset"].text(), part["file"].text());
    }
    if (lost > 0) text += "  No repair is needed: the node sets the damage aside and delivers the rest.\n";
    return text;
  }

  const BacklogArguments& arguments_;
  ControlClient client_;
  Json queues_;
};

}  // namespace

int run_queue_command(const BacklogArguments& arguments) {
  const std::string action = arguments.action.empty() ? "list" : arguments.action;
  const size_t operands = arguments.operands.size();
  if (action == "check") return QueueCommand(arguments).check();
  if (action == "list") {
    return operands == 0 ? QueueCommand(arguments).list() : wrong_usage("list takes no channel", kUsage);
  }
  if (action == "move") {
    return operands == 2 ? QueueCommand(arguments).move() : wrong_usage("move needs two channels", kUsage);
  }
  if (action == "discard") {
    return operands > 0 ? QueueCommand(arguments).discard() : wrong_usage("discard needs a channel", kUsage);
  }
  return wrong_usage(fmt::format("{} is not an action; {}", quote(action),
                                 suggest(action, {"list", "check", "move", "discard"})),
                     kUsage);
}

}  // namespace rollway::commands
