#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "node/protocols/kafka/metadata.h"
#include "shared/json/json.h"

namespace rollway::sources::kafka {

struct Partition {
  std::string topic;
  int32_t number = 0;

  auto operator<=>(const Partition&) const = default;
};

// A commit's metadata is this, and then the id of its topic.
constexpr std::string_view kTopicIdPrefix = "rollway topic_id=";

// Decides where a source starts in each partition that it is given.
//
// A group's offset holds only for the topic that it was committed in, so each commit carries the topic's id.
// With no offset that holds, a partition is read from its beginning. The exception is "start": "end", which
// skips history and nothing else: it applies once to each partition that exists when the source first runs.
// Those partitions are listed in a file, so a restart does not make a later one look like history.
//
// After construction it blocks, and only the consumers' worker may call it.
class StartPositions {
 public:
  enum class From { kOffset, kBeginning, kEnd };
  struct Start {
    From from = From::kBeginning;
    // The first offset that has not been read, or -1 if reading has not begun.
    int64_t offset = -1;
    std::string topic_id;
  };
  struct Plan {
    std::map<Partition, Start> starts;
    // A sentence on a subscribed topic that cannot be read, or "".
    std::string trouble;
  };

  // From a kafka source's options. Throws Error for a file in a newer format.
  StartPositions(const std::string& data_dir, const Json& options);

  // Call it before joining the group. Returns false if no broker answered.
  bool prepare(rd_kafka_s* client);
  // Nullopt if no broker answered.
  std::optional<Plan> plan(rd_kafka_s* client, const std::vector<Partition>& partitions);
  // The group now has offsets for these partitions, given with their topics' ids.
  void note_committed(const std::map<Partition, std::string>& partitions);

 private:
  void load();
  void save() const;
  // Of the subscribed topics that are no patterns, and `more`.
  protocols::kafka::TopicInfos describe(rd_kafka_s* client, std::set<std::string> more) const;

  const std::vector<std::string> subscription_;
  const std::string path_;
  // "TOPIC ID PARTITION", or "TOPIC" alone for one that was hidden from the user. Null before prepare().
  std::optional<std::set<std::string>> at_end_;
};

}  // namespace rollway::sources::kafka
