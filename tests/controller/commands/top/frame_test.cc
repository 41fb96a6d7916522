#include "controller/commands/top/frame.h"

#include <gtest/gtest.h>

#include "tests/support/node_reports.h"

namespace rollway::commands {
namespace {

TEST(Frame, AThousandNodesFitTheScreenWithTheTroubledFirst) {
  model::Nodes nodes;
  std::vector<std::string> ids;
  for (int i = 0; i < 1000; ++i) {
    put_node(nodes, ids.emplace_back(fmt::format("n{:03}", i)),
             fmt::format(R"({{"topologies": {{"t": {{"running": 2, "events": {{"queued": {}}} {}}}}}}})", i,
                         i == 5 ? R"(, "error": "bad\u001b[2J")" : ""));
  }
  nodes["n999"].live = nullptr;
  const Frame frame = Frame::take(nodes, model::Meter(), ids, "", "queued");
  const std::vector<std::string> lines = frame.lines(10);
  ASSERT_EQ(lines.size(), 10);
  EXPECT_TRUE(lines[0].ends_with("999 nodes live, 1 offline"));
  EXPECT_NE(lines[3].find(" 498501 "), std::string::npos) << lines[3];
  EXPECT_TRUE(lines[6].starts_with("n005  t@2") && lines[6].ends_with(R"(bad\x1b[2J)")) << lines[6];
  EXPECT_TRUE(lines[7].starts_with("n998"));
  EXPECT_EQ(lines[9], "and 996 more");
  EXPECT_EQ(frame.lines(SIZE_MAX).size(), 6 + 999);
  EXPECT_EQ(Frame::take(nodes, model::Meter(), ids, "", "node").rows.front().node, "n000");
}

}  // namespace
}  // namespace rollway::commands
