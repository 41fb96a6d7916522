#include "controller/commands/commands.h"
#include "controller/console/output.h"
#include "controller/model/nodes/admin_client.h"
#include "controller/model/nodes/tap_point.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

// The node answers each request after this long, or sooner with as many events as were asked for.
constexpr Millis kRound = 1s;
constexpr int64_t kMaxRate = 100;

// A node's answer to /tap.
struct Sample {
  std::vector<Json> events;
  bool full = false;  // it came early, with all the events that were asked for
  ROLLWAY_RECORD((events, full), ())
};

struct SampledEvent {
  std::optional<std::string> body;
  Json fields;
  bool cut = false;
  ROLLWAY_RECORD((), (body, fields, cut))
};

void show(const Call& call, const Json& json) {
  if (call.wants_json()) return call.answer(json);
  const auto event = from_json<SampledEvent>(json);
  std::vector<std::string> parts;
  if (event.body) parts.push_back(*event.body);
  if (!event.fields.is_empty()) parts.push_back(event.fields.dump());
  if (event.cut) parts.emplace_back("[cut]");
  call.say(join(parts, "  "));
}

int run_tap(Call& call) {
  const int64_t count = call.number("count", INT64_MAX, 1);
  const int64_t rate = call.number("rate", 10, 1);
  if (rate > kMaxRate) throw UsageError("--rate: a node gives at most {} events a second", kMaxRate);
  const Millis length = call.duration("for", Millis::max());
  model::AdminClient client = model::connect_to_node(call, call.operands[0]);
  const status::Node& status = client.status();
  const model::TapPoint point = model::find_point(status, call.operands.size() > 1 ? call.operands[1] : "");
  const auto sample = [&](int64_t events, Millis wait) {
    const http::Pairs query{{"topology", point.topology},
                            {"point", point.point},
                            {"events", std::to_string(events)},
                            {"wait_ms", std::to_string(wait.count())}};
    return from_json<Sample>(client.get("/tap", query));
  };
  const auto remark = [](const std::string& line) { console::print(printable(line) + "\n", stderr); };
  // Checks the key or the token before anything is printed.
  sample(0, 0ms);
  remark(fmt::format("Showing up to {} a second at {}/{} on {}.", console::counted(rate, "event"),
                     point.topology, point.point, status.id));

  console::catch_interrupts();
  int64_t shown = 0;
  for (const Instant start = now(); shown < count && since(start) < length && !console::was_interrupted() &&
                                    !console::has_reader_left();) {
    const Instant round = now();
    const Sample answer =
        sample(std::min(rate, count - shown), std::clamp(length - since(start), 0ms, kRound));
    for (const Json& event : answer.events) show(call, event);
    shown += answer.events.size();
    if (answer.full && shown < count) console::pause_for(kRound - since(round));
  }
  if (shown == 0) remark("No event passed.");
  return console::kDone;
}

}  // namespace

Command tap_command() {
  return {"tap",
          "NODE [POINT]",
          "Sample the events that pass a source, channel or sink. NODE may be its --admin HOST:PORT.",
          {model::TapAccess::flag(),
           {"rate", "N", "The most events a second (10), up to 100."},
           {"count", "N", "Stop after this many events."},
           {"for", "TIME", "Stop after this long."}},
          {"tap web-1", "tap web-1 web/sources.app --count 5 --json",
           "tap localhost:9400 sinks.out --for 30s --token-file tap.token"},
          run_tap};
}

}  // namespace rollway::commands
