#include "node/admin/metrics.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "shared/base/text.h"

namespace rollway::admin {
namespace {

// The part of the status of which a metric has one series each.
enum class Scope { kNode, kTopology, kSource, kStep, kChannel, kSink, kHost };

enum class Form {
  kNumber,    // absent when the key is
  kCount,     // 0 when the key is absent
  kSeconds,   // from milliseconds
  kPresence,  // 1 when the key is there and not false
  kByReason,  // a series for each member
};

struct Metric {
  Scope scope;
  std::string_view name;  // a counter if it ends in _total
  std::string_view key;   // with dots for nesting
  Form form;
  std::string_view help;
};

using enum Scope;
using enum Form;

// clang-format off
constexpr auto kMetrics = std::to_array<Metric>({
  {kNode, "process_cpu_seconds_total", "process.cpu_ms", kSeconds, "CPU time used."},
  {kNode, "process_resident_memory_bytes", "process.resident_bytes", kNumber, "Resident memory."},
  {kNode, "process_open_fds", "process.descriptors", kNumber, "Open descriptors."},
  {kNode, "process_max_fds", "process.most_descriptors", kNumber, "The limit on open descriptors."},
  {kNode, "process_start_time_seconds", "process.started", kSeconds, "When the node started."},
  {kNode, "rollway_config_error", "config.error", kPresence, "1 while a --config file cannot be used."},
  {kNode, "rollway_zookeeper_trouble", "zookeeper.trouble", kPresence, "1 while the node is cut off from its fleet."},
  {kNode, "rollway_dead_letters", "dead_letters.reasons", kByReason, "Dead letters that are kept."},
  {kNode, "rollway_dead_letters_bytes", "dead_letters.bytes", kCount, "What dead letters take of their quota."},
  {kNode, "rollway_dead_letters_quota_bytes", "dead_letters.quota", kNumber, "--dead-letter-quota, while there are dead letters."},
  {kNode, "rollway_dead_letters_trouble", "dead_letters.trouble", kPresence, "1 while a full quota or disk holds up dead letters."},

  {kTopology, "rollway_topology_desired_version", "desired", kCount, "The version that should run, or 0."},
  {kTopology, "rollway_topology_running_version", "running", kCount, "The version that runs, or 0."},
  {kTopology, "rollway_topology_error", "error", kPresence, "1 while a version or a changed file is rejected."},
  {kTopology, "rollway_topology_reload_timestamp_seconds", "reload.at", kSeconds, "When the running version took over."},
  {kTopology, "rollway_events_in_total", "events.in", kCount, "Events from sources, backlogs found on disk and replays."},
  {kTopology, "rollway_events_copied_total", "events.copied", kCount, "Further copies made for several channels."},
  {kTopology, "rollway_events_out_total", "events.out", kCount, "Events that a destination acknowledged."},
  {kTopology, "rollway_events_queued", "events.queued", kCount, "Events on their way through the node."},
  {kTopology, "rollway_events_filtered_total", "events.filtered", kCount, "Events that the topology left out on purpose."},
  {kTopology, "rollway_events_dead_lettered_total", "events.dead_lettered", kCount, "Events that became dead letters."},
  {kTopology, "rollway_events_dropped_total", "events.dropped", kCount, "Events that were lost."},
  {kTopology, "rollway_dead_letter_reasons_total", "dead_lettered", kByReason, "Events that became dead letters, by reason."},
  {kTopology, "rollway_drop_reasons_total", "dropped", kByReason, "Events that were lost, by reason."},

  {kSource, "rollway_source_events_total", "in", kCount, "Events read or received."},
  {kSource, "rollway_source_blocked", "blocked_since", kPresence, "1 while a full channel holds the source up."},
  {kSource, "rollway_source_trouble", "trouble", kPresence, "1 while something is wrong; status says what."},
  {kSource, "rollway_source_files", "file_count", kNumber, "Files that are followed."},
  {kSource, "rollway_source_lag_bytes", "lag", kNumber, "Bytes of its files that are not yet acknowledged."},
  {kSource, "rollway_source_lost_bytes_total", "lost_bytes", kCount, "Bytes that vanished before they were read."},
  {kSource, "rollway_source_vanished_files_total", "vanished_files", kCount, "Files that went while they were not watched, with no rotation found."},
  {kSource, "rollway_source_truncated_records_total", "reading.truncated_records", kCount, "Records cut at max_record."},
  {kSource, "rollway_source_connections", "connections", kNumber, "Connected clients."},
  {kSource, "rollway_source_failed_connections_total", "failed_connections", kCount, "Connections closed for a fault."},
  {kSource, "rollway_source_certificate_expiry_timestamp_seconds", "certificate_expires", kSeconds, "When its certificate expires."},

  {kStep, "rollway_interceptor_filtered_total", "filtered", kCount, "Events that it left out."},
  {kStep, "rollway_interceptor_unmatched_total", "unmatched", kCount, "Events that its pattern did not match."},
  {kStep, "rollway_interceptor_failed_total", "failed", kCount, "Events that it could not process."},

  {kChannel, "rollway_channel_events", "queued", kCount, "Events held, with those that sinks are sending."},
  {kChannel, "rollway_channel_used_bytes", "used", kCount, "What counts against its capacity."},
  {kChannel, "rollway_channel_capacity_bytes", "capacity", kNumber, "Its capacity."},
  {kChannel, "rollway_channel_memory_bytes", "memory_bytes", kCount, "Memory held."},
  {kChannel, "rollway_channel_disk_bytes", "disk_bytes", kCount, "Disk space held."},
  {kChannel, "rollway_channel_stranded", "stranded", kPresence, "1 for a backlog that no sink reads."},
  {kChannel, "rollway_channel_trouble", "trouble", kPresence, "1 while its disk is full or failing."},

  {kSink, "rollway_sink_events_total", "out", kCount, "Events that its destination acknowledged."},
  {kSink, "rollway_sink_events_in_flight", "in_flight", kCount, "Events sent and not yet acknowledged."},
  {kSink, "rollway_sink_last_ack_timestamp_seconds", "last_ack", kSeconds, "When its destination last acknowledged."},
  {kSink, "rollway_sink_trouble", "trouble", kPresence, "1 while it cannot deliver; status says why."},
  {kSink, "rollway_sink_certificate_expiry_timestamp_seconds", "certificate_expires", kSeconds, "When its certificate expires."},

  {kHost, "rollway_sink_host_connected", "connected", kPresence, "1 while the sink is connected to this host."},
  {kHost, "rollway_sink_host_sent_bytes_total", "bytes_sent", kCount, "Bytes sent to this host."},
});
// clang-format on

// A part of the status, with the labels that name it.
struct Subject {
  std::string labels;
  const Json* status;
};

std::string with_label(const std::string& labels, std::string_view name, const std::string& value) {
  // Through JSON, for its repair of text that is not UTF-8, which would spoil the whole scrape.
  const std::string text = Json::parse(Json(value).dump()).text();
  const std::string escaped =
      replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
  return fmt::format("{}{}{}=\"{}\"", labels, labels.empty() ? "" : ",", name, escaped);
}

std::vector<Subject> members_of(const std::vector<Subject>& parents, std::string_view key,
                                std::string_view label) {
  std::vector<Subject> subjects;
  for (const Subject& parent : parents) {
    for (const JsonMember& member : (*parent.status)[key].members()) {
      subjects.push_back({with_label(parent.labels, label, member.key), &member.value});
    }
  }
  return subjects;
}

std::map<Scope, std::vector<Subject>> subjects_of(const Json& status) {
  std::map<Scope, std::vector<Subject>> subjects;
  subjects[kNode] = {{"", &status}};
  subjects[kTopology] = members_of(subjects[kNode], "topologies", "topology");
  subjects[kSource] = members_of(subjects[kTopology], "sources", "source");
  subjects[kChannel] = members_of(subjects[kTopology], "channels", "channel");
  subjects[kSink] = members_of(subjects[kTopology], "sinks", "sink");
  subjects[kHost] = members_of(subjects[kSink], "hosts", "host");
  for (const Subject& source : subjects[kSource]) {
    for (const Json& step : (*source.status)["interceptors"].items()) {
      subjects[kStep].push_back({with_label(source.labels, "step", step["step"].text()), &step});
    }
  }
  return subjects;
}

std::string sample(std::string_view name, const std::string& labels, std::string_view value) {
  return labels.empty() ? fmt::format("{} {}\n", name, value)
                        : fmt::format("{}{{{}}} {}\n", name, labels, value);
}

std::string samples_of(const Metric& metric, const Subject& subject) {
  const Json* value = subject.status;
  for (const std::string& key : split(metric.key, '.')) value = &(*value)[key];
  const auto one = [&](std::string_view text) { return sample(metric.name, subject.labels, text); };
  if (metric.form == kPresence)
    return one(value->is_null() || (value->is_flag() && !value->flag()) ? "0" : "1");
  if (metric.form == kByReason) {
    std::string text;
    for (const JsonMember& member : value->members()) {
      text += sample(metric.name, with_label(subject.labels, "reason", member.key), member.value.text());
    }
    return text;
  }
  if (!value->is_number()) return metric.form == kCount ? one("0") : "";
  return metric.form == kSeconds ? one(fmt::format("{:.3f}", value->real() / 1000)) : one(value->text());
}

std::string family(std::string_view name, std::string_view help, const std::string& samples) {
  if (samples.empty()) return "";
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n{3}", name, help,
                     name.ends_with("_total") ? "counter" : "gauge", samples);
}

}  // namespace

std::string format_metrics(const Json& status) {
  const std::string identity =
      with_label(with_label("", "node", status["id"].text()), "version", status["version"].text());
  std::string text =
      family("rollway_node_info", "The node's id and release.", sample("rollway_node_info", identity, "1"));
  std::map<Scope, std::vector<Subject>> subjects = subjects_of(status);
  for (const Metric& metric : kMetrics) {
    std::string samples;
    for (const Subject& subject : subjects[metric.scope]) samples += samples_of(metric, subject);
    text += family(metric.name, metric.help, samples);
  }
  return text;
}

}  // namespace rollway::admin
