#include "node/sinks/kafka/topic.h"

#include <gtest/gtest.h>

namespace rollway::sinks::kafka {
namespace {

// Blocks the topic, lifts the block, and returns the time at which it would have expired.
Instant block_once(Topic& topic) {
  topic.start_block(ProduceResult::kForbiddenTopic, "");
  return std::exchange(topic.block, std::nullopt)->until;
}

TEST(Topic, OnlyRepeatedBlocksBackOff) {
  Topic topic;
  const Instant start = now();
  const Instant first = block_once(topic);
  EXPECT_LE(first, now());
  EXPECT_GE(block_once(topic), start + 1500ms);
  EXPECT_GE(block_once(topic), start + 3s);

  topic.note_delivered();
  const Instant after_delivery = block_once(topic);
  EXPECT_LE(after_delivery, now());
}

}  // namespace
}  // namespace rollway::sinks::kafka
