#include "controller/commands/why/explanation.h"

#include <algorithm>

#include "controller/commands/why/event_path.h"
#include "controller/console/output.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

using console::counted;
using console::version_name;
using enum Explanation::Verdict;

std::string describe_file(const status::File& file) {
  std::string subject = "The file";
  if (file.rotated_to) subject = fmt::format("A rotation of it, now {},", *file.rotated_to);
  if (file.deleted) subject = "A deleted rotation, which is still held open,";
  if (!file.size) return fmt::format("{} cannot be read: {}.", subject, file.trouble.value_or(""));
  return fmt::format("{} has {}: {} are read, and {} acknowledged.{}", subject, counted(*file.size, "byte"),
                     file.read.value_or(0), file.acknowledged.value_or(0),
                     file.trouble ? fmt::format(" It is in trouble: {}.", *file.trouble) : "");
}

// Sets the verdict and the summary.
void summarise(const std::vector<status::File>& files, const EventPath& path, Explanation& explanation) {
  int64_t unacknowledged = 0;
  std::optional<std::string> trouble;
  for (const status::File& file : files) {
    unacknowledged += std::max<int64_t>(0, file.size.value_or(0) - file.acknowledged.value_or(0));
    if (!trouble) trouble = file.trouble;
  }
  const auto conclude = [&](Explanation::Verdict verdict, std::string summary) {
    explanation.verdict = verdict;
    explanation.summary = std::move(summary);
  };
  if (unacknowledged > 0 && path.blockage) {
    conclude(kBlocked, fmt::format("Its lines are held up at {}.", *path.blockage));
  } else if (path.stored_blockage) {
    conclude(kBlocked, fmt::format("Its lines may be queued on disk, behind {}.", *path.stored_blockage));
  } else if (trouble) {
    conclude(kUnreadable, fmt::format("It cannot be read: {}.", *trouble));
  } else if (unacknowledged > 0) {
    conclude(kUnderWay, fmt::format("It is being read, with {} still to be acknowledged. A last line waits "
                                    "for its line end, and a multiline record for its timeout.",
                                    counted(unacknowledged, "byte")));
  } else if (path.stored > 0) {
    conclude(kUnderWay, fmt::format("All of it is read, and its last lines may be among {} queued on disk.",
                                    counted(path.stored, "event")));
  } else {
    conclude(kDelivered, "All that is to be read of it is read and acknowledged.");
    if (path.blockage)
      explanation.summary += fmt::format(" New lines would be held up at {}.", *path.blockage);
  }
  if (!path.losses.empty())
    explanation.summary += fmt::format(" A missing line may have been {}.", join(path.losses, ", or "));
}

Explanation explain_reader(const model::Nodes& nodes, const model::NodeReport& node,
                           const status::FileReader& reader, const DiagramOf& diagram_of) {
  const status::FileExplanation& file = reader.file;
  const std::vector<status::File> files = file.files.value_or(std::vector<status::File>());
  const std::string name = fmt::format("sources.{} of {}", reader.source,
                                       version_name(reader.topology, node.topology(reader.topology).running));
  const std::string match = fmt::format("{} matches it with {}", name, file.pattern);
  if (file.excluded_by) {
    return {kExcluded,
            fmt::format("It is not read: {} excludes it with {}.", name, *file.excluded_by),
            {fmt::format("{}, but excludes it with {}.", match, *file.excluded_by)}};
  }
  const std::string first_line = match + (file.skipped ? ", but " + *file.skipped : "") + ".";
  if (file.skipped && files.empty())
    return {kSkipped, "It is not read: " + *file.skipped + ".", {first_line}};
  Explanation explanation{.lines = {first_line}};
  for (const status::File& rotation : files) explanation.lines.push_back("  " + describe_file(rotation));
  if (file.lost > 0)
    explanation.lines.push_back(
        fmt::format("  {} of it were gone before they could be read.", counted(file.lost, "byte")));
  if (file.vanished) {
    explanation.lines.emplace_back(
        "  An earlier file of this name was removed while it was not watched, so its last lines may be "
        "lost.");
  }
  EventPath path(nodes, diagram_of);
  path.follow({node.identity.id, reader.topology, reader.source}, 1);
  explanation.lines.insert(explanation.lines.end(), path.lines.begin(), path.lines.end());
  explanation.receivers.assign(path.visited_nodes.begin(), path.visited_nodes.end());
  summarise(files, path, explanation);
  return explanation;
}

// Lists what the node does read, so that the user can see a mistake in a path.
std::vector<std::string> list_file_sources(const model::NodeReport& node, const DiagramOf& diagram_of) {
  std::vector<std::string> lines;
  for (const auto& [name, topology] : node.status.topologies) {
    if (topology.running == 0) continue;
    for (const model::Box& box : diagram_of(node, name).boxes) {
      if (box.kind != model::Box::Kind::kSource || (box.type != "tail" && box.type != "spooldir")) continue;
      lines.push_back(
          fmt::format("{} of {} reads only {}.", box.id, version_name(name, topology.running), box.detail));
    }
  }
  if (lines.empty()) lines.push_back(fmt::format("{} runs no topology that reads files.", node.identity.id));
  return lines;
}

}  // namespace

Explanation explain_file(const model::Nodes& nodes, const model::NodeReport& node,
                         const std::vector<status::FileReader>& readers, const DiagramOf& diagram_of) {
  Explanation explanation{kUnmatched,
                          fmt::format("It is not read: no source on {} matches it.", node.identity.id)};
  if (readers.empty()) explanation.lines = list_file_sources(node, diagram_of);
  std::set<std::string> receivers;
  for (const status::FileReader& reader : readers) {
    const Explanation part = explain_reader(nodes, node, reader, diagram_of);
    explanation.lines.insert(explanation.lines.end(), part.lines.begin(), part.lines.end());
    receivers.insert(part.receivers.begin(), part.receivers.end());
    if (part.verdict >= explanation.verdict) continue;
    explanation.verdict = part.verdict;
    explanation.summary = part.summary;
  }
  for (const auto& [name, topology] : node.status.topologies) {
    if (topology.state != status::State::kRejected) continue;
    explanation.lines.push_back(fmt::format("{} is not in effect, because the node rejected it: {}.",
                                            version_name(name, topology.desired),
                                            topology.error.value_or("")));
  }
  receivers.erase(node.identity.id);
  explanation.receivers.assign(receivers.begin(), receivers.end());
  return explanation;
}

}  // namespace rollway::commands
