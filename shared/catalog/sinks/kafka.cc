#include "shared/catalog/sinks/kafka.h"

#include "shared/base/text.h"
#include "shared/text/template.h"

namespace rollway::catalog::sinks {

topology::Declaration kafka() {
  return topology::declare<KafkaOptions>(
      topology::ComponentKind::kSink,
      "Writes each event as a Kafka record, idempotently and with `acks=all`. See [Kafka](kafka.md).");
}

void KafkaOptions::check(const topology::Findings& findings) const {
  client.check(findings);
  if (const text::Template name(topic); name.is_constant() && !is_topic_name(name.prefix())) {
    findings.error("topic", fmt::format("{} cannot be a topic; {}", quote(name.prefix()), kTopicRule));
  }
}

}  // namespace rollway::catalog::sinks
