#include "controller/model/diagrams/layout.h"

#include <algorithm>
#include <map>

namespace rollway::model {
namespace {

// A box, or a waypoint that an arrow passes through. The boxes come first, in the diagram's order.
struct Vertex {
  size_t column = 0;
  double row = 0;
  std::vector<size_t> before;
  std::vector<size_t> after;
};

using Vertices = std::vector<Vertex>;
using Edge = std::pair<size_t, size_t>;

// Puts each box one column past the furthest that leads to it.
void assign_columns(Vertices& vertices, const std::vector<Edge>& edges) {
  std::vector<std::vector<size_t>> senders(vertices.size());
  for (const auto& [from, to] : edges) senders[to].push_back(from);
  enum class Mark { kNew, kOpen, kDone };
  std::vector<Mark> marks(vertices.size(), Mark::kNew);
  const auto visit = [&](const auto& self, size_t box) -> void {
    marks[box] = Mark::kOpen;
    for (const size_t sender : senders[box]) {
      if (marks[sender] == Mark::kNew) self(self, sender);
      if (marks[sender] == Mark::kDone)
        vertices[box].column = std::max(vertices[box].column, vertices[sender].column + 1);
    }
    marks[box] = Mark::kDone;
  };
  for (size_t box = 0; box < vertices.size(); ++box) {
    if (marks[box] == Mark::kNew) visit(visit, box);
  }
}

// Joins the edge's ends through a new vertex in each column between them, and returns those vertices.
std::vector<size_t> add_waypoints(Vertices& vertices, Edge edge) {
  auto [from, to] = edge;
  std::vector<size_t> between;
  while (vertices[from].column < vertices[to].column) {
    size_t next = to;
    if (vertices[from].column + 1 < vertices[to].column) {
      next = between.emplace_back(vertices.size());
      vertices.push_back({vertices[from].column + 1});
    }
    vertices[from].after.push_back(next);
    vertices[next].before.push_back(from);
    from = next;
  }
  return between;
}

// Moves a column's vertices as near as they can get to the middle of their neighbours on one side.
void align(Vertices& vertices, std::vector<size_t>& column, std::vector<size_t> Vertex::* side) {
  for (const size_t index : column) {
    const std::vector<size_t>& neighbours = vertices[index].*side;
    double sum = 0;
    for (const size_t neighbour : neighbours) sum += vertices[neighbour].row;
    if (!neighbours.empty()) vertices[index].row = sum / neighbours.size();
  }
  std::ranges::stable_sort(column, {}, [&](size_t index) { return vertices[index].row; });

  // Vertices that would overlap join in a run of consecutive rows, centred on their ideal rows.
  struct Run {
    double top;
    size_t size;
  };
  std::vector<Run> runs;
  for (const size_t index : column) {
    Run run{vertices[index].row, 1};
    for (; !runs.empty() && runs.back().top + runs.back().size > run.top; runs.pop_back()) {
      const Run& above = runs.back();
      const size_t size = above.size + run.size;
      run = {(above.top * above.size + (run.top - above.size) * run.size) / size, size};
    }
    runs.push_back(run);
  }
  auto index = column.begin();
  for (const Run& run : runs) {
    for (size_t i = 0; i < run.size; ++i) vertices[*index++].row = run.top + i;
  }
}

void assign_rows(Vertices& vertices, const std::vector<Edge>& edges) {
  std::vector<std::vector<size_t>> columns;
  std::vector<bool> is_listed(vertices.size());
  const auto list = [&](size_t index) {
    if (is_listed[index]) return;
    is_listed[index] = true;
    Vertex& vertex = vertices[index];
    columns.resize(std::max(columns.size(), vertex.column + 1));
    vertex.row = columns[vertex.column].size();
    columns[vertex.column].push_back(index);
  };
  // Ties keep the order of the arrows, which puts a preferred sink above its fallback.
  for (const auto& [from, to] : edges) {
    list(from);
    list(to);
  }
  for (size_t index = 0; index < vertices.size(); ++index) list(index);

  constexpr int kSweeps = 3;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (size_t i = 1; i < columns.size(); ++i) align(vertices, columns[i], &Vertex::before);
    for (size_t i = columns.size(); i > 1; --i) align(vertices, columns[i - 2], &Vertex::after);
  }
  double top = vertices.empty() ? 0 : vertices.front().row;
  for (const Vertex& vertex : vertices) top = std::min(top, vertex.row);
  for (Vertex& vertex : vertices) vertex.row -= top;
}

}  // namespace

Diagram lay_out(Diagram diagram) {
  std::map<std::string, size_t> indices;
  for (const Box& box : diagram.boxes) indices.emplace(box.id, indices.size());
  std::vector<Edge> edges;
  edges.reserve(diagram.arrows.size());
  for (const Arrow& arrow : diagram.arrows) edges.emplace_back(indices.at(arrow.from), indices.at(arrow.to));

  Vertices vertices(diagram.boxes.size());
  assign_columns(vertices, edges);
  std::vector<std::vector<size_t>> waypoints;
  waypoints.reserve(edges.size());
  for (const Edge& edge : edges) waypoints.push_back(add_waypoints(vertices, edge));
  assign_rows(vertices, edges);

  for (size_t i = 0; i < diagram.boxes.size(); ++i) {
    diagram.boxes[i].column = vertices[i].column;
    diagram.boxes[i].row = vertices[i].row;
  }
  for (size_t i = 0; i < waypoints.size(); ++i) {
    for (const size_t vertex : waypoints[i]) diagram.arrows[i].via.push_back(vertices[vertex].row);
  }
  return diagram;
}

}  // namespace rollway::model
