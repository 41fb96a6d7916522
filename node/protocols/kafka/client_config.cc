#include "node/protocols/kafka/client_config.h"

#include <librdkafka/rdkafka.h>

#include <algorithm>

#include "shared/base/hash.h"
#include "shared/base/text.h"

namespace rollway::protocols::kafka {
namespace {

constexpr size_t kMaxPemSize = 4 * kMiB;

void add_security(const catalog::KafkaClientOptions& options, const Permissions& permissions,
                  ClientConfig& config) {
  Properties& properties = config.properties;
  properties["security.protocol"] =
      std::string(options.sasl ? "sasl_" : "") + (options.tls ? "ssl" : "plaintext");
  if (const auto& sasl = options.sasl) {
    properties["sasl.mechanism"] = sasl->mechanism;
    properties["sasl.username"] = sasl->username;
    properties["sasl.password"] = sasl->password;
  }
  if (const auto& tls = options.tls) {
    properties["ssl.endpoint.identification.algorithm"] = "https";
    if (tls->ca) properties["ssl.ca.pem"] = permissions.read(*tls->ca, kMaxPemSize);
    if (!tls->cert) return;
    // Given the text instead of the path, librdkafka would send only the first certificate of a chain.
    config.certificate = permissions.read(*tls->cert, kMaxPemSize);
    properties["ssl.certificate.location"] = *tls->cert;
    properties["ssl.key.pem"] = permissions.read(tls->key.value(), kMaxPemSize);
  }
}

}  // namespace

ClientConfig::ClientConfig(Properties defaults, const catalog::KafkaClientOptions& options,
                           const Permissions& permissions)
    : properties(std::move(defaults)) {
  properties.insert({{"client.id", "rollway"},
                     {"log.thread.name", "false"},
                     {"socket.nagle.disable", "true"},
                     {"socket.keepalive.enable", "true"},
                     {"reconnect.backoff.max.ms", "2000"}});
  // From 2.5 on, librdkafka would collect metrics for any broker that asks.
  if (rd_kafka_version() >= 0x02050000) properties["enable.metrics.push"] = "false";
  std::vector<std::string> brokers = options.brokers;
  std::ranges::sort(brokers);
  properties["bootstrap.servers"] = join(brokers, ",");
  add_security(options, permissions, *this);
  // Validation has limited these to the list in shared/catalog/common/kafka.cc.
  for (const auto& [name, value] : options.properties) {
    // librdkafka has two names for this property, and would take whichever is set last.
    properties[name == "queue.buffering.max.ms" ? "linger.ms" : name] = value.text();
  }
}

std::string ClientConfig::fingerprint() const {
  std::string text = certificate;
  for (const auto& [name, value] : properties) text += fmt::format("\n{} {} {}", name, value.size(), value);
  return sha256(text);
}

std::string library_version() { return rd_kafka_version_str(); }

std::string explain_login_failure(const ClientConfig& config, const std::string& why) {
  constexpr int kFirstWorkingScram = 0x02060100;
  const auto mechanism = config.properties.find("sasl.mechanism");
  const bool is_scram = mechanism != config.properties.end() && mechanism->second.starts_with("SCRAM");
  if (!is_scram || rd_kafka_version() >= kFirstWorkingScram) return "cannot log in to Kafka: " + why;
  return fmt::format(
      "cannot log in to Kafka: {}; this node has librdkafka {}, and before 2.6.1 its SCRAM fails against "
      "Kafka 4 whatever the password: use PLAIN over TLS, or Rollway's default build (docs/installing.md)",
      why, library_version());
}

}  // namespace rollway::protocols::kafka
