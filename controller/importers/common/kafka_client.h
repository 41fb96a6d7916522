#pragma once

#include <string>
#include <string_view>

#include "controller/importers/common/settings.h"
#include "shared/base/text.h"

namespace rollway::importers {

constexpr std::string_view kKafkaPartitioning = "Rollway partitions by key, and spreads records without one";

// The settings of Kafka's Java client. Flume writes their keys with dots, and Logstash with underscores.
class JavaKafkaClient {
 public:
  JavaKafkaClient(Settings settings, char separator)
      : settings_(std::move(settings)), separator_(separator) {}

  // These add to a kafka component's options. They throw LineError for a login that Rollway lacks.
  void import_producer(Json& options) const;
  void import_consumer(Json& options) const;

 private:
  std::string key(std::string_view dotted) const { return replace_all(dotted, ".", {&separator_, 1}); }
  void note(Settings::Keys keys, std::string_view why) const;
  void import_security(Json& options) const;
  void import_sasl(Json& options) const;

  Settings settings_;
  char separator_;
};

// The other tools let a broker create any topic. By default, Rollway does so only for a fixed one.
void allow_topic_creation(Json& options);
// Reads the setting for how many replicas must acknowledge, and notes that Rollway waits for all.
void import_acks(const Settings& settings, std::string_view key);
// Sets "sasl", and notes that a password should not stay in the topology.
void import_login(const Settings& settings, std::string_view key, Json sasl, Json& options);
// "a:9092, b" as a list of addresses.
Json brokers_of(std::string_view list);

}  // namespace rollway::importers
