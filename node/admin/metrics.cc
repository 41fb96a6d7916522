#include "node/admin/metrics.h"

#include <sys/resource.h>
#include <unistd.h>

#include <functional>

#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::admin {
namespace {

using status::Channel, status::Events, status::Host, status::Sink, status::Source, status::Step,
    status::Topology;

const Millis kStartTime(epoch_millis());

// Parts of the status, each with the labels of its series.
template <typename T>
using Labelled = std::vector<std::pair<std::string, const T*>>;

// The entries of a map in each of `parents`, with their keys as one more label.
template <typename T, typename Parent>
Labelled<T> children(const Labelled<Parent>& parents, auto member, std::string_view label) {
  Labelled<T> parts;
  for (const auto& [labels, parent] : parents) {
    for (const auto& [name, part] : parent->*member)
      parts.emplace_back(with_label(labels, label, name), &part);
  }
  return parts;
}

// Nothing for nullopt, a series for each reason in a map, seconds for Millis, and 0 or 1 for a flag.
template <typename T>
std::string samples(std::string_view name, const std::string& labels, const T& value) {
  if constexpr (requires { value.has_value(); }) {
    return value ? samples(name, labels, *value) : "";
  } else if constexpr (std::is_same_v<T, status::ByName<int64_t>>) {
    std::string text;
    for (const auto& [reason, count] : value)
      text += samples(name, with_label(labels, "reason", reason), count);
    return text;
  } else if constexpr (std::is_same_v<T, Millis>) {
    return samples(name, labels, fmt::format("{:.3f}", value.count() / 1000.0));
  } else if constexpr (std::is_same_v<T, bool>) {
    return samples(name, labels, int{value});
  } else {
    return fmt::format("{}{} {}\n", name, labels.empty() ? "" : "{" + labels + "}", value);
  }
}

// A metric is a counter if its name ends in _total. One without samples is left out.
struct MetricsPage {
  void add_samples(std::string_view name, const std::string& lines, std::string_view help) {
    const char* type = name.ends_with("_total") ? "counter" : "gauge";
    if (!lines.empty()) text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n{3}", name, help, type, lines);
  }
  void add(std::string_view name, const auto& value, std::string_view help) {
    add_samples(name, samples(name, "", value), help);
  }
  // `get` is a pointer to a member of the parts, or a function of one part.
  void add(std::string_view name, const auto& parts, auto get, std::string_view help) {
    std::string lines;
    for (const auto& [labels, part] : parts) lines += samples(name, labels, std::invoke(get, *part));
    add_samples(name, lines, help);
  }

  std::string text;
};

void add_process_metrics(MetricsPage& page) {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  const auto millis = [](const timeval& time) { return Millis(time.tv_sec * 1000 + time.tv_usec / 1000); };
  page.add("process_cpu_seconds_total", millis(usage.ru_utime) + millis(usage.ru_stime), "CPU time used.");
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  try {
    const int64_t pages = std::stoll(split(read_file("/proc/self/statm", kKiB), ' ').at(1));
    page.add("process_resident_memory_bytes", pages * ::getpagesize(), "Resident memory.");
    page.add("process_open_fds", list_folder("/proc/self/fd").size(), "Open descriptors.");
  } catch (const Error&) {
    // Reading these takes a descriptor, and a node that has run out needs its other metrics most.
    page.add("process_open_fds", limit.rlim_cur, "Open descriptors.");
  }
  page.add("process_max_fds", limit.rlim_cur, "The limit on open descriptors.");
  page.add("process_start_time_seconds", kStartTime, "When the node started.");
}

auto is_set(auto member) {
  return [member](const auto& part) { return (part.*member).has_value(); };
}
auto timestamp(auto member) {
  return [member](const auto& part) { return std::optional<Millis>(part.*member); };
}
std::optional<Millis> reload_time(const Topology& topology) {
  return topology.reload ? std::optional<Millis>(topology.reload->at) : std::nullopt;
}
int64_t truncated_records(const Source& source) { return source.reading.truncated_records; }
int64_t disk_bytes(const Channel& channel) { return channel.disk_bytes.value_or(0); }

}  // namespace

std::string with_label(const std::string& labels, std::string_view name, const std::string& value) {
  // Through JSON, for its repair of text that is not UTF-8, which would spoil the whole scrape.
  const std::string text = Json::parse(Json(value).dump()).text();
  const std::string escaped =
      replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
  return fmt::format("{}{}{}=\"{}\"", labels, labels.empty() ? "" : ",", name, escaped);
}

std::string format_metrics(const status::Node& node) {
  const status::DeadLetters dead_letters = node.dead_letters.value_or(status::DeadLetters());
  const auto quota = node.dead_letters ? std::optional(dead_letters.quota) : std::nullopt;
  const Labelled<status::Node> root{{"", &node}};
  const auto topologies = children<Topology>(root, &status::Node::topologies, "topology");
  const auto sources = children<Source>(topologies, &Topology::sources, "source");
  const auto channels = children<Channel>(topologies, &Topology::channels, "channel");
  const auto sinks = children<Sink>(topologies, &Topology::sinks, "sink");
  const auto hosts = children<Host>(sinks, &Sink::hosts, "host");
  Labelled<Events> events;
  for (const auto& [labels, topology] : topologies) events.emplace_back(labels, &topology->events);
  Labelled<status::Requests> requests;
  Labelled<status::Staged> staged;
  for (const auto& [labels, sink] : sinks) {
    if (sink->requests) requests.emplace_back(labels, &*sink->requests);
    if (sink->staged) staged.emplace_back(labels, &*sink->staged);
  }
  Labelled<Step> steps;
  for (const auto& [labels, source] : sources) {
    for (const Step& step : source->interceptors)
      steps.emplace_back(with_label(labels, "step", step.step), &step);
  }

  MetricsPage page;
  const std::string identity = with_label(with_label("", "node", node.id), "version", node.version);
  page.add_samples("rollway_node_info", samples("rollway_node_info", identity, 1),
                   "The node's id and release.");
  add_process_metrics(page);
  // clang-format off
  page.add("rollway_config_error", node.config && node.config->error, "1 while a --config file cannot be used.");
  page.add("rollway_fleet_problem", node.problem.has_value(), "1 while the node takes no orders, or refuses a record of its fleet.");
  page.add("rollway_zookeeper_trouble", node.zookeeper && node.zookeeper->trouble, "1 while the node cannot reach its fleet.");
  page.add("rollway_staged_trouble", node.staged.trouble.has_value(), "1 while it has staged events whose sink is gone.");
  page.add("rollway_threads_trouble", node.threads.trouble.has_value(), "1 while the node cannot start a thread that it needs.");
  page.add("rollway_log_lines_dropped_total", node.log_lines_dropped, "Lines of the node's own log that nothing read.");
  page.add("rollway_dead_letters", dead_letters.reasons, "Dead letters that are kept.");
  page.add("rollway_dead_letters_bytes", dead_letters.bytes, "What dead letters take of their quota.");
  page.add("rollway_dead_letters_quota_bytes", quota, "--dead-letter-quota, while there are dead letters.");
  page.add("rollway_dead_letters_trouble", dead_letters.trouble.has_value(), "1 while a full quota or disk blocks dead letters.");

  page.add("rollway_topology_desired_version", topologies, &Topology::desired, "The version that should run, or 0.");
  page.add("rollway_topology_running_version", topologies, &Topology::running, "The version that runs, or 0.");
  page.add("rollway_topology_error", topologies, is_set(&Topology::error), "1 while a version or a changed file is rejected.");
  page.add("rollway_topology_reload_timestamp_seconds", topologies, reload_time, "When the running version took over.");
  page.add("rollway_events_in_total", events, &Events::in, "Events from sources, backlogs found on disk and replays.");
  page.add("rollway_events_copied_total", events, &Events::copied, "Further copies made for several channels.");
  page.add("rollway_events_out_total", events, &Events::out, "Events that a destination acknowledged.");
  page.add("rollway_events_queued", events, &Events::queued, "Events on their way through the node.");
  page.add("rollway_events_filtered_total", events, &Events::filtered, "Events that the topology left out on purpose.");
  page.add("rollway_events_dead_lettered_total", events, &Events::dead_lettered, "Events that became dead letters.");
  page.add("rollway_events_dropped_total", events, &Events::dropped, "Events that were lost.");
  page.add("rollway_dead_letter_reasons_total", topologies, &Topology::dead_lettered, "Events that became dead letters, by reason.");
  page.add("rollway_drop_reasons_total", topologies, &Topology::dropped, "Events that were lost, by reason.");

  page.add("rollway_source_events_total", sources, &Source::in, "Events read or received.");
  page.add("rollway_source_blocked", sources, is_set(&Source::blocked_since), "1 while a full channel blocks the source.");
  page.add("rollway_source_trouble", sources, is_set(&Source::trouble), "1 while something is wrong; status says what.");
  page.add("rollway_source_files", sources, &Source::file_count, "Files that are followed.");
  page.add("rollway_source_lag_bytes", sources, &Source::lag, "Bytes of its files that are not yet acknowledged.");
  page.add("rollway_source_lost_bytes_total", sources, &Source::lost_bytes, "Bytes that vanished before they were read.");
  page.add("rollway_source_vanished_files_total", sources, &Source::vanished_files, "Files that disappeared while they were not watched, with no rotation found.");
  page.add("rollway_source_truncated_records_total", sources, truncated_records, "Records cut at max_record.");
  page.add("rollway_source_connections", sources, &Source::connections, "Connected clients.");
  page.add("rollway_source_failed_connections_total", sources, &Source::failed_connections, "Connections closed for a fault.");
  page.add("rollway_source_certificate_expiry_timestamp_seconds", sources, timestamp(&Source::certificate_expires), "When its certificate expires.");

  page.add("rollway_interceptor_filtered_total", steps, &Step::filtered, "Events that it left out.");
  page.add("rollway_interceptor_unmatched_total", steps, &Step::unmatched, "Events that its pattern did not match.");
  page.add("rollway_interceptor_failed_total", steps, &Step::failed, "Events that it could not process.");

  page.add("rollway_channel_events", channels, &Channel::queued, "Events held, with those that sinks are sending.");
  page.add("rollway_channel_used_bytes", channels, &Channel::used, "What counts against its capacity.");
  page.add("rollway_channel_capacity_bytes", channels, &Channel::capacity, "Its capacity.");
  page.add("rollway_channel_memory_bytes", channels, &Channel::memory_bytes, "Memory held.");
  page.add("rollway_channel_disk_bytes", channels, disk_bytes, "Disk space held.");
  page.add("rollway_channel_stranded", channels, &Channel::stranded, "1 for a backlog that no sink reads.");
  page.add("rollway_channel_trouble", channels, is_set(&Channel::trouble), "1 while its disk is full or failing.");

  page.add("rollway_sink_events_total", sinks, &Sink::out, "Events that its destination acknowledged.");
  page.add("rollway_sink_events_in_flight", sinks, &Sink::in_flight, "Events sent and not yet acknowledged.");
  page.add("rollway_sink_last_ack_timestamp_seconds", sinks, timestamp(&Sink::last_ack), "When its destination last acknowledged.");
  page.add("rollway_sink_trouble", sinks, is_set(&Sink::trouble), "1 while it cannot deliver; status says why.");
  page.add("rollway_sink_certificate_expiry_timestamp_seconds", sinks, timestamp(&Sink::certificate_expires), "When its certificate expires.");

  page.add("rollway_sink_requests_total", requests, &status::Requests::sent, "HTTP requests or uploads, with retries.");
  page.add("rollway_sink_failed_requests_total", requests, &status::Requests::failed, "Those that failed.");
  page.add("rollway_sink_throttled_requests_total", requests, &status::Requests::throttled, "Those that found the server busy.");
  page.add("rollway_sink_concurrency", requests, &status::Requests::concurrency, "How many it allows in flight now.");
  page.add("rollway_sink_staged_events", staged, &status::Staged::events, "Events in the data folder that await their upload.");
  page.add("rollway_sink_staged_bytes", staged, &status::Staged::bytes, "The disk space that those take.");
  page.add("rollway_sink_oldest_staged_timestamp_seconds", staged, timestamp(&status::Staged::oldest), "When the oldest of those was staged.");

  page.add("rollway_sink_host_connected", hosts, &Host::connected, "1 while the sink is connected to this host.");
  page.add("rollway_sink_host_sent_bytes_total", hosts, &Host::bytes_sent, "Bytes sent to this host.");
  // clang-format on
  return page.text;
}

}  // namespace rollway::admin
