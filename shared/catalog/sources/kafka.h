#pragma once

#include "shared/base/text.h"
#include "shared/catalog/common/kafka.h"

namespace rollway::catalog::sources {

struct KafkaOptions : topology::Options {
  static constexpr std::string_view kType = "kafka";
  static constexpr const char* kHelp =
      "Reads topics in a consumer group, and commits only what is safe. See [Kafka](kafka.md).";

  enum class Start { kBeginning, kEnd };

  KafkaClientOptions client{*this};
  std::vector<std::string> topics =
      required("topics", Type::list(Type::text()), "Topics, or patterns of them that start with `^`.");
  std::string group =
      required("group", Type::text(), "The consumer group. Nodes in one group share the partitions.");
  Start start = option("start", Type::choice<Start>({"beginning", "end"}), "beginning",
                       "Where a partition starts if the group has no offset for it. `end` applies only to "
                       "the partitions that exist when the source first runs.");
  KafkaCodec codec = option(
      "codec", Type::choice<KafkaCodec>({"raw", "json", "flume"}), "raw",
      "`raw` takes the value as the body; `json` takes an object's members as fields, and its `message` as "
      "the body; `flume` reads Flume's event format. A value in another format stays raw, and is counted.");
  std::optional<std::string> topic_field =
      option("topic_field", Type::new_field(), "Gets the record's topic.");
  std::optional<std::string> partition_field =
      option("partition_field", Type::new_field(), "Gets its partition.");
  std::optional<std::string> offset_field = option("offset_field", Type::new_field(), "Gets its offset.");
  std::optional<std::string> timestamp_field =
      option("timestamp_field", Type::new_field(), "Gets its time, in milliseconds since 1970.");
  std::optional<std::string> key_field =
      option("key_field", Type::new_field(),
             "Gets its key. Unlike those above, it replaces a field that the value gave.");
  topology::Entries<std::string> headers = option("headers", Type::map(Type::new_field()), Json::object(),
                                                  "Fields for record headers, by the header's name.");

  void check(const topology::Findings& findings) const {
    client.check(findings);
    for (const std::string& topic : topics) {
      if (topic.starts_with('^') || is_topic_name(topic)) continue;
      findings.error("topics", fmt::format("{} cannot be a topic; {}, or start a pattern with ^",
                                           quote(topic), kTopicRule));
    }
    if (group.empty()) findings.error("group", "this is empty; name the consumer group");
  }
};

}  // namespace rollway::catalog::sources
