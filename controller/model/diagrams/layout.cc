#include "controller/model/diagrams/layout.h"

#include <algorithm>
#include <map>

namespace rollway::model {
namespace {

// A box, or a place that an arrow passes through. The boxes come first, in the diagram's order.
struct Place {
  size_t column = 0;
  double row = 0;
  std::vector<size_t> before;
  std::vector<size_t> after;
};

using Places = std::vector<Place>;
using Link = std::pair<size_t, size_t>;

// Puts each box one column past the furthest that leads to it.
void assign_columns(Places& places, const std::vector<Link>& links) {
  std::vector<std::vector<size_t>> senders(places.size());
  for (const auto& [from, to] : links) senders[to].push_back(from);
  enum class Mark { kNew, kOpen, kDone };
  std::vector<Mark> marks(places.size(), Mark::kNew);
  const auto visit = [&](const auto& self, size_t box) -> void {
    marks[box] = Mark::kOpen;
    for (const size_t sender : senders[box]) {
      if (marks[sender] == Mark::kNew) self(self, sender);
      if (marks[sender] == Mark::kDone) {
        places[box].column = std::max(places[box].column, places[sender].column + 1);
      }
    }
    marks[box] = Mark::kDone;
  };
  for (size_t box = 0; box < places.size(); ++box) {
    if (marks[box] == Mark::kNew) visit(visit, box);
  }
}

// Joins the link's ends through a new place in each column between them, and returns those places.
std::vector<size_t> thread(Places& places, Link link) {
  auto [from, to] = link;
  std::vector<size_t> between;
  while (places[from].column < places[to].column) {
    size_t next = to;
    if (places[from].column + 1 < places[to].column) {
      next = between.emplace_back(places.size());
      places.push_back({places[from].column + 1});
    }
    places[from].after.push_back(next);
    places[next].before.push_back(from);
    from = next;
  }
  return between;
}

// Moves a column's places as near as they can get to the middle of their neighbours on one side.
void align(Places& places, std::vector<size_t>& column, std::vector<size_t> Place::* side) {
  for (const size_t index : column) {
    const std::vector<size_t>& neighbours = places[index].*side;
    double sum = 0;
    for (const size_t neighbour : neighbours) sum += places[neighbour].row;
    if (!neighbours.empty()) places[index].row = sum / neighbours.size();
  }
  std::stable_sort(column.begin(), column.end(),
                   [&](size_t a, size_t b) { return places[a].row < places[b].row; });

  // Places that would overlap join in a run of consecutive rows, centred on what they wish for.
  struct Run {
    double top;
    size_t size;
  };
  std::vector<Run> runs;
  for (const size_t index : column) {
    Run run{places[index].row, 1};
    for (; !runs.empty() && runs.back().top + runs.back().size > run.top; runs.pop_back()) {
      const Run& above = runs.back();
      const size_t size = above.size + run.size;
      run = {(above.top * above.size + (run.top - above.size) * run.size) / size, size};
    }
    runs.push_back(run);
  }
  auto index = column.begin();
  for (const Run& run : runs) {
    for (size_t i = 0; i < run.size; ++i) places[*index++].row = run.top + i;
  }
}

void assign_rows(Places& places, const std::vector<Link>& links) {
  std::vector<std::vector<size_t>> columns;
  std::vector<bool> is_listed(places.size());
  const auto list = [&](size_t index) {
    if (is_listed[index]) return;
    is_listed[index] = true;
    Place& place = places[index];
    columns.resize(std::max(columns.size(), place.column + 1));
    place.row = columns[place.column].size();
    columns[place.column].push_back(index);
  };
  // Ties keep the order of the arrows, which puts a preferred sink above its fallback.
  for (const auto& [from, to] : links) {
    list(from);
    list(to);
  }
  for (size_t index = 0; index < places.size(); ++index) list(index);

  constexpr int kSweeps = 3;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (size_t i = 1; i < columns.size(); ++i) align(places, columns[i], &Place::before);
    for (size_t i = columns.size(); i > 1; --i) align(places, columns[i - 2], &Place::after);
  }
  double top = places.empty() ? 0 : places.front().row;
  for (const Place& place : places) top = std::min(top, place.row);
  for (Place& place : places) place.row -= top;
}

}  // namespace

Json lay_out(const Diagram& diagram) {
  std::map<std::string, size_t> indices;
  for (const Box& box : diagram.boxes) indices.emplace(box.id, indices.size());
  std::vector<Link> links;
  links.reserve(diagram.arrows.size());
  for (const Arrow& arrow : diagram.arrows) links.emplace_back(indices.at(arrow.from), indices.at(arrow.to));

  Places places(diagram.boxes.size());
  assign_columns(places, links);
  std::vector<std::vector<size_t>> ways;
  ways.reserve(links.size());
  for (const Link& link : links) ways.push_back(thread(places, link));
  assign_rows(places, links);

  Json json = diagram.to_json();
  for (size_t i = 0; i < diagram.boxes.size(); ++i) {
    Json& box = json.at("boxes").items()[i];
    box.set("column", places[i].column);
    box.set("row", places[i].row);
  }
  for (size_t i = 0; i < ways.size(); ++i) {
    for (const size_t place : ways[i]) json.at("arrows").items()[i].at("via").push(places[place].row);
  }
  return json;
}

}  // namespace rollway::model
