#pragma once

#include <optional>
#include <string>
#include <vector>

struct rd_kafka_s;
struct rd_kafka_topic_s;

// Metadata requests. They block for a few seconds at most, and create no topic.
namespace rollway::protocols::kafka {

struct TopicInfo {
  // kHidden means that the user is not authorized to describe it.
  enum class State { kExists, kMissing, kHidden, kFailing };

  std::string name;
  State state = State::kMissing;
  int partitions = 0;
  // These two need librdkafka 2.3 and a broker that reports them. Otherwise they keep these defaults.
  std::string id;
  bool may_write = true;
};

// Nullopt if no broker responded.
using TopicInfos = std::optional<std::vector<TopicInfo>>;

// The topics that exist and that the user may see, without `id` and `may_write`.
TopicInfos list_topics(rd_kafka_s* client);
// One result for each name. The names must be distinct.
TopicInfos describe_topics(rd_kafka_s* client, const std::vector<std::string>& names);
// Whether a broker responds. `topic` is any topic that the client has opened, or null if it has none.
bool ping(rd_kafka_s* client, rd_kafka_topic_s* topic);

}  // namespace rollway::protocols::kafka
