#include "controller/commands/why/explanation.h"

#include <algorithm>
#include <array>

#include "controller/commands/why/event_path.h"
#include "controller/console/output.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

constexpr std::array<std::string_view, 7> kVerdicts{"blocked", "unreadable", "under_way", "delivered",
                                                    "skipped", "excluded",   "unmatched"};

auto rank_of(const std::string& verdict) { return std::find(kVerdicts.begin(), kVerdicts.end(), verdict); }

std::string describe_file(const Json& file) {
  std::string subject = "The file";
  if (file.has("rotated_to")) subject = fmt::format("Its forerunner, now {},", file["rotated_to"].text());
  if (file["deleted"].flag()) subject = "A deleted forerunner, which is still held open,";
  if (!file.has("size")) return fmt::format("{} cannot be read: {}.", subject, file["trouble"].text());
  return fmt::format(
      "{} has {}: {} are read, and {} acknowledged.{}", subject,
      console::counted(file["size"].integer(), "byte"), file["read"].integer(),
      file["acknowledged"].integer(),
      file.has("trouble") ? fmt::format(" It is in trouble: {}.", file["trouble"].text()) : "");
}

void judge(const Json& files, const EventPath& way, Explanation& explanation) {
  int64_t awaited = 0;
  std::string trouble;
  for (const Json& file : files.items()) {
    awaited += std::max<int64_t>(0, file["size"].integer() - file["acknowledged"].integer());
    if (trouble.empty()) trouble = file["trouble"].text();
  }
  const auto conclude = [&](const char* verdict, std::string summary) {
    explanation.verdict = verdict;
    explanation.summary = std::move(summary);
  };
  if (awaited > 0 && !way.blockage.empty()) {
    conclude("blocked", fmt::format("Its lines are held up at {}.", way.blockage));
  } else if (!way.stored_blockage.empty()) {
    conclude("blocked", fmt::format("Its lines may be queued on disk, behind {}.", way.stored_blockage));
  } else if (!trouble.empty()) {
    conclude("unreadable", fmt::format("It cannot be read: {}.", trouble));
  } else if (awaited > 0) {
    conclude("under_way", fmt::format("It is being read, with {} still to be acknowledged. A last line waits "
                                      "for its line end, and a multiline record for its timeout.",
                                      console::counted(awaited, "byte")));
  } else if (way.stored > 0) {
    conclude("under_way", fmt::format("All of it is read, and its last lines may be among {} queued on disk.",
                                      console::counted(way.stored, "event")));
  } else {
    conclude("delivered", "All that is to be read of it is read and acknowledged.");
    if (!way.blockage.empty())
      explanation.summary += fmt::format(" New lines would be held up at {}.", way.blockage);
  }
  if (!way.leaks.empty())
    explanation.summary += fmt::format(" A missing line may have been {}.", join(way.leaks, ", or "));
}

Explanation tell_reader(const model::Nodes& nodes, const model::NodeReport& node, const Json& reader,
                        const DiagramOf& diagram_of) {
  const model::SourceOnNode source{node.identity.id, reader["topology"].text(), reader["source"].text()};
  const Json& file = reader["file"];
  const std::string name = fmt::format(
      "sources.{} of {}", source.source,
      console::version_name(source.topology, node.topology(source.topology)["running"].integer()));
  const std::string match = fmt::format("{} matches it with {}", name, file["pattern"].text());
  if (file.has("excluded_by")) {
    const std::string& pattern = file["excluded_by"].text();
    return {"excluded",
            fmt::format("It is not read: {} excludes it with {}.", name, pattern),
            {fmt::format("{}, but excludes it with {}.", match, pattern)}};
  }
  if (file.has("skipped") && file["files"].items().empty()) {
    return {"skipped",
            fmt::format("It is not read: {}.", file["skipped"].text()),
            {fmt::format("{}, but {}.", match, file["skipped"].text())}};
  }
  Explanation explanation{
      .lines = {match + (file.has("skipped") ? ", but " + file["skipped"].text() : "") + "."}};
  for (const Json& generation : file["files"].items())
    explanation.lines.push_back("  " + describe_file(generation));
  if (file.has("lost")) {
    explanation.lines.push_back(fmt::format("  {} of it were gone before they could be read.",
                                            console::counted(file["lost"].integer(), "byte")));
  }
  if (file["vanished"].flag()) {
    explanation.lines.emplace_back(
        "  An earlier file of this name was removed while it was not watched, so its last lines may be "
        "lost.");
  }
  EventPath way(nodes, diagram_of);
  way.follow(source, 1);
  explanation.lines.insert(explanation.lines.end(), way.lines.begin(), way.lines.end());
  explanation.receivers.assign(way.visited_nodes.begin(), way.visited_nodes.end());
  judge(file["files"], way, explanation);
  return explanation;
}

// What the node does read, among which the reader may spot a slip.
std::vector<std::string> tell_other_sources(const model::NodeReport& node, const DiagramOf& diagram_of) {
  std::vector<std::string> lines;
  for (const JsonMember& topology : node.status["topologies"].members()) {
    if (!topology.value.has("running")) continue;
    for (const model::Box& box : diagram_of(node, topology.key).boxes) {
      if (box.kind != "source" || (box.type != "tail" && box.type != "spooldir")) continue;
      lines.push_back(fmt::format("{} of {} reads only {}.", box.id,
                                  console::version_name(topology.key, topology.value["running"].integer()),
                                  box.detail));
    }
  }
  if (lines.empty()) lines.push_back(fmt::format("{} runs no topology that reads files.", node.identity.id));
  return lines;
}

}  // namespace

Explanation explain_file(const model::Nodes& nodes, const model::NodeReport& node, const Json& readers,
                         const DiagramOf& diagram_of) {
  Explanation explanation{"unmatched",
                          fmt::format("It is not read: no source on {} matches it.", node.identity.id)};
  if (readers.items().empty()) explanation.lines = tell_other_sources(node, diagram_of);
  std::set<std::string> receivers;
  for (const Json& reader : readers.items()) {
    const Explanation part = tell_reader(nodes, node, reader, diagram_of);
    explanation.lines.insert(explanation.lines.end(), part.lines.begin(), part.lines.end());
    receivers.insert(part.receivers.begin(), part.receivers.end());
    if (rank_of(part.verdict) >= rank_of(explanation.verdict)) continue;
    explanation.verdict = part.verdict;
    explanation.summary = part.summary;
  }
  for (const JsonMember& topology : node.status["topologies"].members()) {
    if (topology.value["state"].text() != "rejected") continue;
    explanation.lines.push_back(
        fmt::format("{} is not in effect, because the node rejected it: {}.",
                    console::version_name(topology.key, topology.value["desired"].integer()),
                    topology.value["error"].text()));
  }
  receivers.erase(node.identity.id);
  explanation.receivers.assign(receivers.begin(), receivers.end());
  return explanation;
}

}  // namespace rollway::commands
