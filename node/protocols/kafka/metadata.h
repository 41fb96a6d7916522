#pragma once

#include <optional>
#include <string>
#include <vector>

struct rd_kafka_s;

// Questions to a cluster. They block for a few seconds at most, give nullopt if no broker answered, and
// create no topic.
namespace rollway::protocols::kafka {

struct TopicInfo {
  enum class State { kExists, kMissing, kHidden, kFailing };

  std::string name;
  State state = State::kMissing;
  int partitions = 0;
  // These two need librdkafka 2.3 and a broker that tells. Otherwise they stay as they are here.
  std::string id;
  bool may_write = true;
};

using TopicInfos = std::optional<std::vector<TopicInfo>>;

// The topics that exist and that the user may see, without `id` and `may_write`.
TopicInfos list_topics(rd_kafka_s* client);
// One for each of the names, which must differ.
TopicInfos describe_topics(rd_kafka_s* client, const std::vector<std::string>& names);

}  // namespace rollway::protocols::kafka
