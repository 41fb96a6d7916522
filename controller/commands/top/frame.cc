#include "controller/commands/top/frame.h"

#include <algorithm>
#include <span>

#include "controller/console/output.h"
#include "controller/model/nodes/troubles.h"
#include "shared/base/table.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::commands {
namespace {

using Cells = std::vector<std::string>;

double weight_of(const Frame::Row& row, const std::string& order) {
  if (order == "out") return row.load.out;
  if (order == "queued") return row.load.queued;
  if (order == "lag") return row.load.lag;
  return order == "in" ? row.load.in : 0;
}

std::string format_rate(double rate) {
  if (rate >= 1e6) return fmt::format("{:.2f}M", rate / 1e6);
  if (rate >= 1e4) return fmt::format("{:.1f}k", rate / 1e3);
  return fmt::format("{:.{}f}", rate, rate > 0 && rate < 10 ? 1 : 0);
}

Cells with_load(Cells cells, const model::Load& load) {
  for (const double rate : {load.in, load.out, load.filtered, load.dead_lettered, load.dropped})
    cells.push_back(load.has_rates ? format_rate(rate) : "-");
  cells.insert(cells.end(), {std::to_string(load.queued), load.lag == 0 ? "0" : format_size(load.lag)});
  return cells;
}

Cells with_headings(Cells cells) {
  cells.insert(cells.end(), {"IN/S", "OUT/S", "FILTER/S", "DEAD/S", "DROP/S", "QUEUED", "LAG"});
  return cells;
}

void append_table(const std::vector<Cells>& table, std::vector<std::string>& lines) {
  lines.emplace_back();
  for (std::string& line : split(trim(format_table(table)), '\n')) lines.push_back(std::move(line));
}

}  // namespace

std::vector<std::string> Frame::orders() { return {"in", "out", "queued", "lag", "node"}; }

Frame Frame::take(const model::Nodes& nodes, const model::Meter& meter, const std::vector<std::string>& ids,
                  const std::string& topology, const std::string& order) {
  Frame frame{epoch_millis()};
  std::map<std::string, Row> sums;
  for (const std::string& id : ids) {
    const model::NodeReport& node = nodes.at(id);
    ++(node.is_serving() ? frame.live : frame.offline);
    for (const auto& [name, status] : node.status.topologies) {
      if (!node.is_serving() || (!topology.empty() && name != topology)) continue;
      const model::Load load = meter.load(node, name);
      frame.rows.push_back({id, name, load, 1, status.running, node.heard_at, model::troubles_of(status)});
      Row& sum = sums.try_emplace(name, Row{"", name, {}, 0}).first->second;
      sum.load += load;
      ++sum.count;
    }
  }
  for (const auto& [name, sum] : sums) frame.topologies.push_back(sum);
  // A blocked node has the lowest rates, and must not be the first to fall off the screen.
  std::ranges::stable_sort(frame.rows, std::greater(), [&](const Row& row) {
    return std::pair(order != "node" && !row.troubles.empty(), weight_of(row, order));
  });
  return frame;
}

Json Frame::to_json() const {
  Json sums = Json::list();
  for (const Row& sum : topologies) {
    Json& item = sums.push(sum.load.to_json());
    item.set("topology", sum.topology);
    item.set("nodes", sum.count);
  }
  Json nodes = Json::list();
  for (const Row& row : rows) {
    Json& item = nodes.push(row.load.to_json());
    item.set("node", row.node);
    item.set("topology", row.topology);
    if (row.version != 0) item.set("running", row.version);
    item.set("heard_at", row.heard_at);
    item.set("troubles", row.troubles);
  }
  return Json::object(
      {{"at", at}, {"live", live}, {"offline", offline}, {"topologies", sums}, {"nodes", nodes}});
}

std::vector<std::string> Frame::lines(size_t max_lines) const {
  std::vector lines{
      fmt::format("{}  {} live, {} offline", console::moment(at), console::counted(live, "node"), offline)};
  if (rows.empty()) {
    lines.emplace_back(live == 0 ? "No live node matches." : "They run no topology.");
    return lines;
  }
  std::vector<Cells> table{with_headings({"TOPOLOGY", "NODES"})};
  for (const Row& sum : topologies)
    table.push_back(with_load({sum.topology, std::to_string(sum.count)}, sum.load));
  append_table(table, lines);

  // Beside its rows, the table takes a blank line and its headings, and one more to say what is left out.
  const size_t room = max_lines - std::min(max_lines, lines.size() + 2);
  const size_t shown = rows.size() <= room ? rows.size() : std::max<size_t>(room, 2) - 1;
  table = {with_headings({"NODE", "TOPOLOGY"})};
  table.front().insert(table.front().end(), {"HEARD", "TROUBLE"});
  for (const Row& row : std::span(rows).first(shown)) {
    const std::string version =
        row.version == 0 ? row.topology : console::version_name(row.topology, row.version);
    Cells& cells = table.emplace_back(with_load({row.node, version}, row.load));
    cells.insert(cells.end(),
                 {console::age_of(row.heard_at), row.troubles.empty() ? "" : row.troubles.front()});
  }
  append_table(table, lines);
  if (shown < rows.size()) lines.push_back(fmt::format("and {} more", rows.size() - shown));
  return lines;
}

}  // namespace rollway::commands
