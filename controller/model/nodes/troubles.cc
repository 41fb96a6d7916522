#include "controller/model/nodes/troubles.h"

#include "controller/console/output.h"
#include "shared/base/units.h"

namespace rollway::model {
namespace {

using console::age_of;
using console::counted;

// A backlog that grew by less than this is a batch or two in flight.
constexpr int64_t kGrowingBacklog = 10'000;
constexpr int64_t kLargeLag = 8 * kMiB;

void add_component_troubles(const status::Topology& topology, std::vector<std::string>& troubles) {
  std::string path;
  const auto add = [&](const std::string& what) { troubles.push_back(path + " " + what); };
  const auto add_trouble = [&](const std::optional<std::string>& trouble, std::optional<int64_t> since) {
    if (trouble) add(fmt::format("has had trouble{}: {}", since ? " for " + age_of(*since) : "", *trouble));
  };
  for (const auto& [name, sink] : topology.sinks) {
    path = "sinks." + name;
    add_trouble(sink.trouble, sink.trouble_since);
  }
  for (const auto& [name, channel] : topology.channels) {
    path = "channels." + name;
    add_trouble(channel.trouble, channel.trouble_since);
    if (channel.stranded) add("is stranded with " + counted(channel.queued, "event"));
  }
  for (const auto& [name, source] : topology.sources) {
    path = "sources." + name;
    add_trouble(source.trouble, std::nullopt);
    if (source.blocked_since) add("has been blocked for " + age_of(*source.blocked_since));
    if (source.lag >= kLargeLag) add(fmt::format("is {} behind its files", format_size(*source.lag)));
    if (source.lost_bytes > 0) add(fmt::format("has lost {} of its files", format_size(source.lost_bytes)));
    if (const int64_t files = source.reading.cr_only_files; files > 0)
      add(fmt::format("read {} as one record each, since their lines end in CR alone",
                      counted(files, "file")));
  }
}

}  // namespace

std::vector<std::string> fleet_problems(fleet::Store& store, const NodeWatcher& watcher) {
  std::vector<std::string> problems = describe_distrusted(watcher);
  for (const auto& problem :
       {watcher.checker().roster_problem(), store.trust_problem(fleet::Store::Program::kController)}) {
    if (problem) problems.insert(problems.begin(), *problem);
  }
  return problems;
}

std::vector<std::string> troubles_of(const status::Topology& topology) {
  std::vector<std::string> troubles;
  if (topology.error) troubles.push_back(*topology.error);
  if (topology.state == status::State::kPending)
    troubles.push_back(fmt::format("has not loaded version {} yet", topology.desired));
  add_component_troubles(topology, troubles);
  const status::Recent recent = topology.recent.value_or(status::Recent());
  if (recent.dropped > 0) troubles.push_back("has just dropped " + counted(recent.dropped, "event"));
  if (recent.dead_lettered > 0)
    troubles.push_back("has just made dead letters of " + counted(recent.dead_lettered, "event"));
  if (recent.queued >= kGrowingBacklog) troubles.emplace_back("its backlog is growing");
  return troubles;
}

std::vector<std::string> general_troubles(const status::Node& node) {
  std::vector<std::string> troubles;
  for (const auto& trouble :
       {node.problem, node.dead_letters ? node.dead_letters->trouble : std::nullopt,
        node.deleted_files ? node.deleted_files->trouble : std::nullopt, node.positions.trouble,
        node.reserve.trouble, node.threads.trouble, node.staged.trouble}) {
    if (trouble) troubles.push_back(*trouble);
  }
  return troubles;
}

std::vector<std::string> troubles_of(const NodeReport& node) {
  if (!node.is_serving() || !node.is_current) return {};
  std::vector<std::string> troubles = general_troubles(node.status);
  for (const auto& [name, topology] : node.status.topologies) {
    std::vector<std::string> own = troubles_of(topology);
    if (topology.state == status::State::kRejected && topology.error)
      own.front() = fmt::format("rejected version {}: {}", topology.desired, own.front());
    for (const std::string& trouble : own) troubles.push_back(fmt::format("{}: {}", name, trouble));
  }
  return troubles;
}

}  // namespace rollway::model
