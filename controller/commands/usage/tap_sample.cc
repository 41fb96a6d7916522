#include "controller/commands/usage/tap_sample.h"

#include "controller/model/nodes/admin_client.h"
#include "controller/model/nodes/tap_point.h"
#include "controller/model/versions/document.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

constexpr Millis kDefaultLength = 10s;
constexpr Millis kRound = 1s;
constexpr int64_t kMaxRate = 500;
constexpr int64_t kMaxRateOfOlderNodes = 100;
// Sampling ends early once the events take this much memory.
constexpr size_t kMaxSampleMemory = 256 * kMiB;
constexpr size_t kMaxBodySize = 64 * kMiB;

// A node's answer to /tap. An older node gives only the first two.
struct TapAnswer {
  std::vector<Json> events;
  bool full = false;
  std::optional<int64_t> ms;
  std::vector<catalog::SinkFormat> sinks;
  ROLLWAY_RECORD((events, full), (ms, sinks))
};

// A body that the node cut gets its true size again, by repeating what came.
std::string_view restore_body(const Json& event, Arena& arena) {
  std::string body = event["body"].text();
  const size_t size = std::min<size_t>(event["body_size"].integer(), kMaxBodySize);
  while (!body.empty() && body.size() < size) body += body.substr(0, size - body.size());
  return body.empty() ? "" : arena.copy(body);
}

// Collects the events of one point.
class Tap {
 public:
  Tap(model::AdminClient& client, model::TapPoint point)
      : client_(client),
        point_(std::move(point)),
        section_(point_.point.substr(0, point_.point.find('.'))),
        name_(point_.point.substr(section_.size() + 1)),
        first_(ask(0, 0ms)) {}

  const std::string& name() const { return name_; }
  bool is_at(std::string_view section) const { return section_ == section; }
  bool is_older_node() const { return !first_.ms; }
  const std::vector<catalog::SinkFormat>& sinks() const { return first_.sinks; }

  void run(int64_t rate, int64_t count, Millis length, UsageSample& sample) {
    const int64_t counted_before = counter();
    const Instant start = now();
    Millis watched = 0ms;
    while (std::ssize(sample.weights) < count && since(start) < length && memory_ < kMaxSampleMemory &&
           !console::was_interrupted()) {
      const Instant round = now();
      const Millis wait = std::clamp(length - since(start), 1ms, kRound);
      // The last round is as large as the others, since a few events would stand for a whole second badly.
      const TapAnswer answer = ask(std::min(rate, count), wait);
      keep(answer, sample.weights);
      watched += Millis(answer.ms.value_or(0));
      if (answer.full) console::pause_for(wait - since(round));
    }
    if (is_older_node()) {
      watched = since(start);
      weigh_by_counter(counter() - counted_before, sample.weights);
    }
    if (sample.weights.empty()) {
      throw Error("no event passed {} in {}; try a longer --for, or `rollwayctl why`", sample.subject,
                  format_duration(watched));
    }
    sample.seconds = std::chrono::duration<double>(std::max(watched, 1ms)).count();
    sample.replay = [batches = batches_](const UsageSample::Take& take) {
      std::ranges::for_each(batches, take);
    };
    if (too_large_ > 0) {
      sample.notes.push_back(fmt::format("The node left out part of {}, so the figures are too low.",
                                         console::counted(too_large_, "large event")));
    }
  }

 private:
  TapAnswer ask(int64_t events, Millis wait) {
    return from_json<TapAnswer>(
        client_.get("/tap", {{"topology", point_.topology},
                             {"point", point_.point},
                             {"events", std::to_string(std::min(events, kMaxRateOfOlderNodes))},
                             {"spread", std::to_string(events)},
                             {"wait_ms", std::to_string(wait.count())}}));
  }

  // How many events have passed the point.
  int64_t counter() {
    auto node = from_json<status::Node>(client_.get("/status", {}));
    status::Topology& topology = node.topologies[point_.topology];
    if (is_at("sources")) return topology.sources[name_].in;
    if (is_at("sinks")) return topology.sinks[name_].out;
    int64_t events = topology.channels[name_].queued;
    for (const auto& [name, sink] : topology.sinks) events += sink.channel == name_ ? sink.out : 0;
    return events;
  }

  void keep(const TapAnswer& answer, std::vector<double>& weights) {
    rounds_.push_back({answer.events.size(), answer.full});
    const auto batch = std::make_shared<Batch>();
    batch->origin = 1;
    const Json* last_fields = nullptr;
    for (const Json& json : answer.events) {
      Event event{.offset = weights.size()};
      if (json.has("body")) event.body = restore_body(json, batch->arena);
      // Events share equal fields, as they do on the node.
      if (last_fields != nullptr && *last_fields == json["fields"]) {
        event.fields = batch->events.back().fields;
      } else if (json.has("fields")) {
        event.fields = Value::of_json(json["fields"], batch->arena);
      }
      last_fields = &json["fields"];
      if (json["cut"].flag() && !(json.has("fields") && json.has("body_size"))) ++too_large_;
      batch->received = json["received"].integer();
      batch->events.push_back(event);
      weights.push_back(json.has("weight") ? json["weight"].real() : 1);
    }
    memory_ += batch->footprint();
    if (!batch->events.empty()) batches_.push_back(batch);
  }

  void weigh_by_counter(int64_t counted, std::vector<double>& weights) const {
    const double weight = weight_in_full_rounds(rounds_, counted);
    weights.clear();
    for (const TapRound& round : rounds_)
      weights.insert(weights.end(), round.events, round.is_full ? weight : 1);
  }

  model::AdminClient& client_;
  const model::TapPoint point_;
  const std::string section_;
  const std::string name_;
  const TapAnswer first_;
  std::vector<TapRound> rounds_;
  std::vector<BatchPtr> batches_;
  size_t memory_ = 0;
  int64_t too_large_ = 0;
};

// The topology of --topology, or else the version that the fleet has stored, if the node was named by its id.
std::optional<model::Document> find_topology(console::Call& call, const std::string& name, int64_t version) {
  if (call.has("topology")) return model::load_file_or_version(call, call.text("topology"));
  if (!is_name(call.operands[0])) return std::nullopt;
  return model::load_file_or_version(call, console::version_name(name, version));
}

// What a node's status tells of its sinks: their types, but not their options.
std::vector<catalog::SinkFormat> default_formats(const status::Topology& topology) {
  std::vector<catalog::SinkFormat> formats;
  formats.reserve(topology.sinks.size());
  for (const auto& [name, sink] : topology.sinks)
    formats.push_back(
        catalog::sink_format(name, Json::object({{"type", sink.type}, {"channel", sink.channel}})));
  return formats;
}

model::SampleSource load(const std::string& origin, const std::string& text,
                         const model::SampleArguments& arguments) {
  std::optional<model::SampleSource> source = model::load_source(origin, text, arguments);
  if (!source) throw Error("cannot run the steps of {}; see the errors above", printable(origin));
  return std::move(*source);
}

// A topology whose one source passes events to the channel unchanged. It never runs.
std::string topology_without_steps(const std::string& channel) {
  return fmt::format(R"({{"format": 1, "name": "tap",
      "sources": {{"tap": {{"type": "tail", "paths": ["/tap"], "channels": [{0}]}}}},
      "channels": {{{0}: {{"type": "memory"}}}}, "sinks": {{"out": {{"type": "null", "channel": {0}}}}}}})",
                     Json(channel).dump());
}

}  // namespace

double weight_in_full_rounds(const std::vector<TapRound>& rounds, int64_t counted) {
  double sampled = 0;
  auto rest = static_cast<double>(counted);
  for (const TapRound& round : rounds) {
    const auto events = static_cast<double>(round.events);
    round.is_full ? sampled += events : rest -= events;
  }
  return sampled > 0 ? std::max(1.0, rest / sampled) : 1;
}

UsageSample sample_tap(console::Call& call) {
  const int64_t count = call.number("count", INT64_MAX, 1);
  const int64_t rate = call.number("rate", kMaxRate, 1);
  if (rate > kMaxRate) throw UsageError("--rate: a node gives at most {} events a second", kMaxRate);
  const Millis length = call.duration("for", kDefaultLength);
  model::AdminClient client = model::connect_to_node(call, call.operands[0]);
  const status::Node& node = client.status();
  const model::TapPoint point = model::find_point(node, call.operands.size() > 1 ? call.operands[1] : "");
  const status::Topology& running = node.topologies.at(point.topology);
  Tap tap(client, point);

  UsageSample sample{.subject = fmt::format("{}/{} on {}", point.topology, point.point, node.id),
                     .arguments = model::SampleArguments::of(call)};
  if (!call.has("id")) sample.arguments.id = node.id;
  const std::optional<model::Document> document =
      tap.is_at("sources") || tap.is_older_node() || call.has("topology")
          ? find_topology(call, point.topology, running.running)
          : std::nullopt;
  std::vector<catalog::SinkFormat> sinks = document ? catalog::sink_formats(document->topology) : tap.sinks();
  if (tap.is_older_node()) {
    sample.notes.emplace_back(
        "This node's release gives only the first events of each second, so what comes late in a burst is "
        "undercounted. Upgrade it, or use --input.");
  }
  if (tap.is_older_node() && !document) {
    sinks = default_formats(running);
    sample.notes.emplace_back(
        "It does not tell its sinks' codecs either, so these are the defaults. Give --topology.");
  }
  if (tap.is_at("sources")) {
    if (!document)
      throw UsageError(
          "events at {} have not been through its steps; give them with --topology FILE, or name a channel",
          point.point);
    sample.arguments.source = tap.name();
    sample.source = load(document->origin, document->text, sample.arguments);
  } else {
    const std::string channel = tap.is_at("sinks") ? running.sinks.at(tap.name()).channel : tap.name();
    std::ranges::stable_partition(
        sinks, [&](const auto& sink) { return tap.is_at("sinks") && sink.name == tap.name(); });
    sample.arguments.source.clear();
    sample.source = load(point.point, topology_without_steps(channel), sample.arguments);
  }
  sample.set_sinks(sinks);
  sample.is_after_steps = !tap.is_at("sources");

  console::print(printable(fmt::format("Sampling {} for {}. Ctrl-C ends it sooner.", sample.subject,
                                       format_duration(length))) +
                     "\n",
                 stderr);
  console::catch_interrupts();
  tap.run(rate, count, length, sample);
  return sample;
}

}  // namespace rollway::commands
