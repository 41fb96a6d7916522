#include <algorithm>

#include "node/commands/commands.h"
#include "node/commands/control_client.h"
#include "shared/base/table.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

constexpr std::string_view kUsage = R"(Usage:
  rollwayd dead-letters list [FILTER...]     how many there are, by origin and reason
  rollwayd dead-letters show [FILTER...]     each event, as a line of JSON
  rollwayd dead-letters replay [FILTER...]   put them back where they came from
  rollwayd dead-letters discard FILTER...    delete them

A FILTER is TOPOLOGY, TOPOLOGY/CHANNEL, TOPOLOGY/SOURCE, reason=REASON, awaits=TOPIC or all.
A dead letter must match every filter.
)";
constexpr const char* kNoDeadLetters = "There are no dead letters.\n";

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
