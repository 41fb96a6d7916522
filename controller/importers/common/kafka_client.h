#pragma once

#include "controller/importers/common/settings.h"
#include "shared/json/json.h"

// The options of Kafka's Java client, which Flume passes on as they are and Logstash with underscores.
namespace rollway::importers {

// These add to a kafka component's options. `separator` is what parts the words of a key.
void import_kafka_security(const Settings& client, char separator, Json& options);
void import_kafka_producer(const Settings& client, char separator, Json& options);
void import_kafka_consumer(const Settings& client, char separator, Json& options);

// The other shippers let a broker create any topic, which Rollway does by itself only for a fixed one.
void allow_topic_creation(Json& options);
// Takes an option that says how many replicas must answer, and notes that all always do.
void import_acks(const Settings& settings, std::string_view key);
// Sets "sasl", and says where the password should go.
void import_login(const Settings& settings, std::string_view key, Json sasl, Json& options);
// "a:9092, b" as a list of addresses.
Json brokers_of(std::string_view list);

// Rollway reads PEM files, not Java's stores. These name such files beside the store, and report that
// they are still to be made: the connection then fails until they are, and never falls back to plain text.
void import_key_store(const Settings& settings, std::string_view key, Json& tls);
void import_trust_store(const Settings& settings, std::string_view key, Json& tls);

}  // namespace rollway::importers
