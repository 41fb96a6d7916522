#include <algorithm>

#include "node/commands/commands.h"
#include "node/commands/control_client.h"
#include "node/commands/messages.h"
#include "shared/base/error.h"
#include "shared/base/table.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::commands {
namespace {

constexpr std::string_view kUsage = R"(Usage:
  rollwayd dead-letters list [FILTER...]     how many there are, by origin and reason
  rollwayd dead-letters show [FILTER...]     each event, as a line of JSON
  rollwayd dead-letters replay [FILTER...]   put them back where they came from
  rollwayd dead-letters discard FILTER...    delete them

A FILTER is TOPOLOGY, TOPOLOGY/CHANNEL, TOPOLOGY/SOURCE, reason=REASON, awaits=TOPIC or all.
Letters must match every filter.
)";

std::string origin_of(const Json& group) {
  return group["topology"].text() + "/" + group[group.has("channel") ? "channel" : "source"].text();
}

std::string name_of(const Json& group) {
  const std::string awaits = group.has("awaits") ? " " + printable(group["awaits"].text()) : "";
  return fmt::format("{} ({}{})", origin_of(group), group["reason"].text(), awaits);
}

// The filters that select a group.
std::vector<std::string> filters_of(const Json& group) {
  std::vector<std::string> filters{group["topology"].text(), origin_of(group),
                                   "reason=" + group["reason"].text()};
  if (group.has("awaits")) filters.push_back("awaits=" + group["awaits"].text());
  return filters;
}

bool holds(const std::vector<std::string>& texts, const std::string& text) {
  return std::find(texts.begin(), texts.end(), text) != texts.end();
}

class LettersCommand {
 public:
  explicit LettersCommand(const BacklogArguments& arguments)
      : is_json_(arguments.json),
        client_(arguments.data_dir),
        groups_(client_.ask("letters-list")["dead_letters"]) {
    std::vector<Json>& groups = groups_.items();
    std::sort(groups.begin(), groups.end(),
              [](const Json& a, const Json& b) { return name_of(a) < name_of(b); });
    for (const std::string& filter : arguments.operands) narrow(filter);
  }

  int list() {
    std::vector<std::vector<std::string>> rows{
        {"ORIGIN", "REASON", "AWAITS", "EVENTS", "SIZE", "OLDEST", "DETAIL"}};
    for (Json& group : groups_.items()) {
      Json request = group;
      request.set("first", true);
      const Json page = client_.ask("letters-read", request);
      for (const Json& batch : page["batches"].items()) {
        group.set("oldest", batch["note"]["time"]);
        group.set("detail", batch["note"]["detail"]);
      }
      rows.push_back({origin_of(group), group["reason"].text(), group["awaits"].text(),
                      group["events"].text(), format_size(group["bytes"].integer()),
                      group.has("oldest") ? format_time(group["oldest"].integer()) : "",
                      group["detail"].text()});
    }
    if (is_json_) {
      fmt::print("{}\n", Json::object({{"dead_letters", groups_}}).dump());
    } else {
      fmt::print("{}", rows.size() > 1 ? format_table(rows) : kNothing);
    }
    return 0;
  }

  int show() {
    for (const Json& group : groups_.items()) {
      client_.ask_pages("letters-read", group, [](const Json& page) {
        for (const Json& batch : page["batches"].items()) {
          std::string metadata = batch["note"].dump();
          metadata.pop_back();
          for (const Json& event : batch["events"].items())
            fmt::print("{},\"event\":{}}}\n", metadata, event.text());
        }
      });
    }
    return 0;
  }

  // `done` is the action's past tense, and the key of the total in JSON.
  int clear(const std::string& action, const std::string& done) {
    int64_t total = 0;
    int status = 0;
    for (const Json& group : groups_.items()) {
      const Json answer = client_.ask("letters-" + action, group);
      const int64_t events = answer["events"].integer();
      total += events;
      if (!is_json_ && events > 0)
        fmt::print("{} {} of {}.\n", done, count_of_events(events), name_of(group));
      if (!answer.has("trouble")) continue;
      fmt::print(stderr, "rollwayd: cannot {} {}: {}\n", action, name_of(group), answer["trouble"].text());
      status = 1;
    }
    if (is_json_) {
      fmt::print("{}\n", Json::object({{lower(done), total}}).dump());
    } else if (groups_.items().empty()) {
      fmt::print("{}", kNothing);
    } else if (action == "replay" && total > 0 && !client_.is_node_running()) {
      fmt::print("They go out when the node starts.\n");
    }
    return status;
  }

 private:
  static constexpr const char* kNothing = "There are no dead letters.\n";

  void narrow(const std::string& filter) {
    std::vector<std::string> known;
    for (const Json& group : groups_.items()) {
      for (const std::string& other : filters_of(group)) {
        if (!holds(known, other)) known.push_back(other);
      }
    }
    if (holds(known, filter)) {
      std::erase_if(groups_.items(), [&](const Json& group) { return !holds(filters_of(group), filter); });
    } else if (filter != "all" && !known.empty()) {
      throw Error("no dead letters match {}; {}", quote(filter), suggest(filter, known));
    }
  }

  bool is_json_;
  ControlClient client_;
  Json groups_;
};

}  // namespace

int run_dead_letters_command(const BacklogArguments& arguments) {
  const std::string action = arguments.action.empty() ? "list" : arguments.action;
  if (action == "list") return LettersCommand(arguments).list();
  if (action == "show") return LettersCommand(arguments).show();
  if (action == "replay") return LettersCommand(arguments).clear(action, "Replayed");
  if (action == "discard") {
    if (arguments.operands.empty()) return wrong_usage("discard needs a filter, or all", kUsage);
    return LettersCommand(arguments).clear(action, "Discarded");
  }
  return wrong_usage(fmt::format("{} is not an action; {}", quote(action),
                                 suggest(action, {"list", "show", "replay", "discard"})),
                     kUsage);
}

}  // namespace rollway::commands
