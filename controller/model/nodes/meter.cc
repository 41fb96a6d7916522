#include "controller/model/nodes/meter.h"

#include <cmath>

namespace rollway::model {
namespace {

constexpr int64_t kWindowMillis = 4000;
// Over a shorter time, a single batch would give a huge rate.
constexpr int64_t kMinMillis = 400;

std::string host_point(const std::string& sink, const std::string& host) {
  return fmt::format("sinks.{}/{}", sink, host);
}

std::map<std::string, int64_t> counters_of(const NodeReport& node) {
  std::map<std::string, int64_t> counters;
  for (const auto& [topology_name, topology] : node.status.topologies) {
    if (!node.has_counters(topology_name)) continue;
    const std::string prefix = topology_name + "/";
    status::Events events = topology.events;
    for_each_field(events,
                   [&](auto key, int64_t count, bool) { counters[prefix + std::string(key)] = count; });
    for (const auto& [name, source] : topology.sources)
      counters[fmt::format("{}sources.{}", prefix, name)] = source.in;
    for (const auto& [name, sink] : topology.sinks) {
      counters[fmt::format("{}sinks.{}", prefix, name)] = sink.out;
      for (const auto& [address, host] : sink.hosts)
        counters[prefix + host_point(name, address)] = host.bytes_sent;
    }
  }
  return counters;
}

}  // namespace

double rounded(double rate) { return std::round(rate * 100) / 100; }

Load& Load::operator+=(const Load& other) {
  has_rates |= other.has_rates;
  in += other.in;
  out += other.out;
  filtered += other.filtered;
  dead_lettered += other.dead_lettered;
  dropped += other.dropped;
  queued += other.queued;
  lag += other.lag;
  return *this;
}

Json Load::to_json() const {
  Json json = Json::object({{"queued", queued}, {"lag", lag}});
  if (!has_rates) return json;
  json.set("rates", Json::object({{"in", rounded(in)},
                                  {"out", rounded(out)},
                                  {"filtered", rounded(filtered)},
                                  {"dead_lettered", rounded(dead_lettered)},
                                  {"dropped", rounded(dropped)}}));
  return json;
}

void Meter::update(const Nodes& nodes) {
  std::erase_if(series_, [&](const auto& series) {
    const auto node = nodes.find(series.first);
    return node == nodes.end() || !node->second.is_serving() ||
           node->second.status.session != series.second.session;
  });
  for (const auto& [id, node] : nodes) {
    if (!node.is_serving() || !node.is_current) continue;
    auto& [session, samples] = series_[id];
    const int64_t at = node.status.at.value_or(0);
    if (!samples.empty() && at == samples.back().at) continue;
    if (!samples.empty() && at < samples.back().at) samples.clear();
    session = node.status.session;
    samples.push_back({at, counters_of(node)});
    while (samples.size() > 2 && at - samples[1].at >= kWindowMillis) samples.pop_front();
  }
}

std::optional<double> Meter::rate(const std::string& node, const std::string& topology,
                                  const std::string& point) const {
  const auto series = series_.find(node);
  if (series == series_.end()) return {};
  const std::deque<Sample>& samples = series->second.samples;
  const std::string key = topology + "/" + point;
  const auto last = samples.back().counters.find(key);
  if (last == samples.back().counters.end()) return {};

  // A component that a reload adds or replaces counts from 0, so only the samples since then are used.
  int64_t count = last->second;
  int64_t span = 0;
  for (auto sample = samples.rbegin(); sample != samples.rend(); ++sample) {
    const auto earlier = sample->counters.find(key);
    if (earlier == sample->counters.end() || earlier->second > count) break;
    count = earlier->second;
    span = samples.back().at - sample->at;
  }
  if (span < kMinMillis) return {};
  return 1000.0 * (last->second - count) / span;
}

std::optional<double> Meter::byte_rate(const std::string& node, const std::string& topology,
                                       const std::string& sink, const std::string& host) const {
  return rate(node, topology, host_point(sink, host));
}

Load Meter::load(const NodeReport& node, const std::string& topology) const {
  const auto of = [&](const char* counter) { return rate(node.identity.id, topology, counter); };
  Load load{of("in").has_value(),
            of("in").value_or(0),
            of("out").value_or(0),
            of("filtered").value_or(0),
            of("dead_lettered").value_or(0),
            of("dropped").value_or(0),
            node.topology(topology).events.queued};
  for (const auto& [name, source] : node.topology(topology).sources) load.lag += source.lag.value_or(0);
  return load;
}

Load Meter::load(const NodeReport& node) const {
  Load sum;
  for (const auto& [name, topology] : node.status.topologies) sum += load(node, name);
  return sum;
}

}  // namespace rollway::model
