#include "shared/catalog/sources/kafka.h"

#include "shared/base/text.h"

namespace rollway::catalog::sources {

topology::Declaration kafka() {
  return topology::declare<KafkaOptions>(
      topology::ComponentKind::kSource,
      "Reads topics in a consumer group, and commits only what is safe. See [Kafka](kafka.md).");
}

void KafkaOptions::check(const topology::Findings& findings) const {
  client.check(findings);
  for (const std::string& topic : topics) {
    if (topic.starts_with('^') || is_topic_name(topic)) continue;
    findings.error("topics", fmt::format("{} cannot be a topic; {}, or start a pattern with ^", quote(topic),
                                         kTopicRule));
  }
  if (group.empty()) findings.error("group", "this is empty; name the consumer group");
}

}  // namespace rollway::catalog::sources
