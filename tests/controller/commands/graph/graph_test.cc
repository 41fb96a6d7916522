#include <gtest/gtest.h>

#include <random>

#include "controller/commands/graph/printers.h"
#include "controller/model/diagrams/layout.h"
#include "shared/catalog/builtin.h"

namespace rollway::commands {
namespace {

using enum model::Box::Kind;

model::Diagram drawn(std::string_view text) {
  return model::diagram_of(topology::parse_topology(text, catalog::builtin_catalog()));
}

constexpr const char* kRouted = R"({"name": "web",
  "sources": {"app": {"type": "tail", "paths": ["/a/*.log", "/b.log"],
    "interceptors": [{"type": "regex_filter", "regex": "x"}, {"type": "host"}],
    "selector": {"type": "multiplexing", "field": "level", "default": ["main"],
                 "mapping": {"ERROR": ["main", "alerts"], "FATAL": ["alerts"]}, "optional": {"INFO": ["copy"]}}}},
  "channels": {"main": {"type": "memory"}, "alerts": {"type": "file"}, "copy": {"type": "memory"}},
  "sinks": {"east": {"type": "relay", "channel": "main", "hosts": ["e:1"]},
            "west": {"type": "relay", "channel": "main", "discover": {"topology": "hub", "source": "in"}},
            "pager": {"type": "kafka", "channel": "alerts", "brokers": ["k:9092"], "topic": "alerts"},
            "spare": {"type": "null", "channel": "copy"}},
  "sink_groups": {"out": {"type": "failover", "sinks": ["east", "west"], "priority": {"west": -1}}}})";

TEST(Graph, TextShowsRoutesAndTheOrderOfAFailover) {
  EXPECT_EQ(as_text(drawn(kRouted)), R"(sources.app  tail  /a/*.log, /b.log
│   regex_filter → host
├─▶ channels.alerts  [level = ERROR, FATAL]
├─▶ channels.copy  [optional: level = INFO]
└─▶ channels.main  [level = ERROR; default]

channels.alerts  file  1GiB
└─▶ sinks.pager  kafka  alerts at k:9092

channels.copy  memory  4MiB
└─▶ sinks.spare  null

channels.main  memory  4MiB
├─▶ sinks.west  relay  hub/sources.in  [out: preferred]
└─▶ sinks.east  relay  e:1  [out: fallback 1]
)");
}

TEST(Graph, UsersTextStaysTextInEveryLanguage) {
  const model::Diagram diagram{
      {{"sources.end", kSource, "end", "tail", "<b>\"\\N`#1;\x1b"}, {"channels.c", kChannel, "c", "memory"}},
      {{"sources.end", "channels.c", "a|b\n", true}}};
  EXPECT_EQ(as_text(diagram).find('\x1b'), std::string::npos);
  EXPECT_NE(as_dot(diagram).find(R"([label="end (tail)\n<b>\"\\N`#1;\\x1b"])"), std::string::npos)
      << as_dot(diagram);
  EXPECT_EQ(as_mermaid(diagram), R"m(flowchart LR
  n1["end (tail)<br>#60;b#62;#34;#92;N#96;#35;1#59;#92;x1b"]
  n2[("c (memory)")]
  n1 -.->|"a#124;b#92;n"| n2
)m");
}

const Json& box_of(const Json& graph, const std::string& id) {
  const std::vector<Json>& boxes = graph["boxes"].items();
  return *std::find_if(boxes.begin(), boxes.end(), [&](const Json& box) { return box["id"].text() == id; });
}

TEST(Layout, ChannelsSitLevelWithTheirSinks) {
  const Json graph = to_json(model::lay_out(drawn(kRouted)));
  const auto row = [&](const char* id) { return box_of(graph, id)["row"].real(); };
  EXPECT_EQ(box_of(graph, "sinks.pager")["column"].integer(), 2);
  EXPECT_NEAR(row("channels.alerts"), row("sinks.pager"), 0.01);
  EXPECT_NEAR(row("channels.main"), (row("sinks.east") + row("sinks.west")) / 2, 0.01);
  EXPECT_NEAR(row("sinks.west") + 1, row("sinks.east"), 0.01);
}

TEST(Layout, NothingOverlapsInAnyGraphEvenWithCycles) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 200; ++trial) {
    model::Diagram diagram;
    const size_t size = 1 + random() % 10;
    const bool has_cycles = trial % 2 == 0;
    for (size_t i = 0; i < size; ++i) diagram.boxes.push_back({std::to_string(i)});
    for (size_t i = random() % 15; i > 0; --i) {
      const size_t from = random() % size;
      const size_t to = random() % size;
      if (has_cycles || from < to) diagram.arrows.push_back({std::to_string(from), std::to_string(to)});
    }
    const Json graph = to_json(model::lay_out(diagram));
    std::map<int64_t, std::vector<double>> columns;
    for (const Json& box : graph["boxes"].items())
      columns[box["column"].integer()].push_back(box["row"].real());
    for (const Json& arrow : graph["arrows"].items()) {
      int64_t column = box_of(graph, arrow["from"].text())["column"].integer();
      for (const Json& row : arrow["via"].items()) columns[++column].push_back(row.real());
      EXPECT_TRUE(has_cycles || box_of(graph, arrow["to"].text())["column"].integer() == column + 1);
    }
    for (auto& [column, rows] : columns) {
      std::sort(rows.begin(), rows.end());
      EXPECT_GE(rows.front(), 0);
      for (size_t i = 1; i < rows.size(); ++i) EXPECT_GT(rows[i] - rows[i - 1], 0.999) << graph.dump();
    }
  }
}

}  // namespace
}  // namespace rollway::commands
