#include "node/sinks/kafka/topic_table.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace rollway::sinks::kafka {
namespace {

using enum TopicTable::Admission;

const Instant kStart = now();

TopicTable::Admission admit(TopicTable& table, const std::string& name, Instant at = kStart) {
  Topic& topic = table.get(name);
  topic.shares_channel = true;
  return table.admit(topic, at);
}

void fill(TopicTable& table) {
  for (size_t i = 0; i < TopicTable::kMaxUnconfirmed; ++i)
    ASSERT_EQ(admit(table, fmt::format("t{}", i)), kSend);
}

TEST(TopicTable, AdmitsOnlyListedTopicsOnceManyAreUnconfirmed) {
  TopicTable table(false);
  fill(table);
  EXPECT_EQ(admit(table, "real"), kNeedsList);
  table.note_list({"real"}, kStart);
  EXPECT_EQ(admit(table, "real"), kSend);
  EXPECT_EQ(admit(table, "junk"), kReject);
  EXPECT_EQ(admit(table, "junk", kStart + 3s), kNeedsList);
  EXPECT_EQ(table.admit(table.get("fixed"), kStart), kSend);

  table.forget_unused();
  EXPECT_EQ(table.find("junk"), nullptr);
  EXPECT_EQ(table.admitted(), TopicTable::kMaxUnconfirmed + 2);
}

TEST(TopicTable, TopicsToCreateWaitForRoomUnlessTheBrokerRejectsAll) {
  TopicTable table(true);
  fill(table);
  table.note_list({}, kStart);
  EXPECT_EQ(admit(table, "next"), kWait);
  table.note_result(table.get("t0"), ProduceResult::kDelivered);
  EXPECT_EQ(admit(table, "next"), kSend);

  for (auto& [name, topic] : table) table.note_result(topic, ProduceResult::kMissingTopic);
  EXPECT_EQ(admit(table, "another"), kReject);
}

TEST(TopicTable, ABucketGrowsWhenOneOfItsTopicsAppears) {
  TopicTable table(false);
  const size_t bucket = TopicTable::bucket_in(TopicTable::unlisted("late").awaits.value()).value();
  EXPECT_EQ(TopicTable::bucket_in("late"), std::nullopt);
  table.note_list({}, kStart);
  EXPECT_LT(table.grown_at(bucket), kStart);
  table.note_list({"late"}, kStart + 1s);
  table.note_list({"late"}, kStart + 2s);
  EXPECT_EQ(table.grown_at(bucket), kStart + 1s);
}

}  // namespace
}  // namespace rollway::sinks::kafka
