#include "node/admin/event_metrics.h"

#include <map>

#include "node/admin/metrics.h"

namespace rollway::admin {
namespace {

using interceptors::EventMetric;

struct Family {
  bool is_histogram = false;
  std::string lines;
};

bool clashes(const std::map<std::string, Family>& families, const std::string& name, bool is_histogram) {
  if (const auto same = families.find(name); same != families.end())
    return same->second.is_histogram != is_histogram;
  for (const std::string_view suffix : {"_bucket", "_sum", "_count"}) {
    if (is_histogram && families.contains(name + std::string(suffix))) return true;
    const auto base =
        name.ends_with(suffix) ? families.find(name.substr(0, name.size() - suffix.size())) : families.end();
    if (base != families.end() && base->second.is_histogram) return true;
  }
  return false;
}

void add_series(const std::string& name, const std::string& labels, const EventMetric::Shape& shape,
                const EventMetric::Series& series, std::string& lines) {
  if (!shape.is_histogram) {
    lines += fmt::format("{}{{{}}} {}\n", name, labels, series.sum);
    return;
  }
  uint64_t count = 0;
  for (size_t i = 0; i < shape.bounds.size(); ++i)
    lines += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", name, labels, shape.bounds[i],
                         count += series.buckets[i]);
  lines += fmt::format("{0}_bucket{{{1},le=\"+Inf\"}} {2}\n{0}_sum{{{1}}} {3}\n{0}_count{{{1}}} {2}\n", name,
                       labels, series.count, series.sum);
}

}  // namespace

std::string format_event_metrics(const std::vector<pipeline::SourceMetric>& metrics) {
  std::map<std::string, Family> families;
  for (const auto& [topology, source, metric] : metrics) {
    const EventMetric::Shape& shape = metric->shape();
    // One name for two kinds would spoil the whole page, and topologies know nothing of each other.
    std::string name = shape.name;
    while (clashes(families, name, shape.is_histogram)) name += shape.is_histogram ? "_histogram" : "_total";
    Family& family = families.try_emplace(name, Family{shape.is_histogram}).first->second;
    const std::string origin = with_label(with_label("", "topology", topology), "source", source);
    std::vector<EventMetric::Series> all = metric->series();
    // So that its first event shows as an increase.
    if (all.empty() && shape.labels.empty())
      all.push_back({.buckets = std::vector<uint64_t>(shape.bounds.size())});
    for (const EventMetric::Series& series : all) {
      std::string labels = origin;
      for (size_t i = 0; i < series.labels.size(); ++i)
        labels = with_label(labels, shape.labels[i], series.labels[i]);
      add_series(name, labels, shape, series, family.lines);
    }
  }
  std::string text;
  for (const auto& [name, family] : families) {
    if (family.lines.empty()) continue;
    text += fmt::format("# HELP {0} From the events, by a metric step.\n# TYPE {0} {1}\n{2}", name,
                        family.is_histogram ? "histogram" : "counter", family.lines);
  }
  return text;
}

}  // namespace rollway::admin
