#pragma once

#include "shared/catalog/common/network.h"

namespace rollway::catalog {

struct SaslOptions : topology::Options {
  std::string mechanism = option("mechanism", Type::choice({"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}),
                                 "PLAIN", "The SASL mechanism.");
  std::string username = required("username", Type::text(), "The user's name.");
  std::string password =
      required("password", Type::text(), "Write `${file:PATH}`: it stays out of ZooKeeper, and can rotate.");
};

// What the source and the sink both take.
struct KafkaClientOptions : topology::Options {
  std::vector<std::string> brokers =
      required("brokers", Type::list(Type::address()), "Some of the cluster's brokers, as `host:port`.");
  std::optional<TlsOptions> tls = option("tls", Type::object<TlsOptions>("tls"), kTlsHelp);
  std::optional<SaslOptions> sasl =
      option("sasl", Type::object<SaslOptions>("sasl"), "Logs in with a password.");
  topology::Entries<Json> properties = option("properties", Type::map(Type::any()), Json::object(),
                                              "Tuning for librdkafka, from the list in [Kafka](kafka.md).");

  void check(const topology::Findings& findings) const;
};

enum class KafkaCodec { kRaw, kJson, kFlume };

bool is_topic_name(std::string_view text);
constexpr std::string_view kTopicRule = "use 1 to 249 letters, digits, '.', '_' and '-'";

}  // namespace rollway::catalog
