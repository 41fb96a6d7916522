#include "node/protocols/kafka/client_config.h"

#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <cstdlib>

#include "shared/base/error.h"
#include "shared/base/hash.h"
#include "shared/base/text.h"
#include "shared/text/template.h"

namespace rollway::protocols::kafka {
namespace {

constexpr size_t kMaxPemSize = 4 * kMiB;

// A topology may change those of these that shared/catalog/kafka.cc allows.
std::map<std::string, std::string> producer_defaults() {
  return {
      {"enable.idempotence", "true"},
      {"message.timeout.ms", "0"},
      // The channels bound what is in flight, in bytes. A second bound could only make sinks fail.
      {"queue.buffering.max.messages", "10000000"},
      {"queue.buffering.max.kbytes", "2147483647"},
      {"linger.ms", "30"},
      {"request.timeout.ms", "30000"},
      // How long events wait for a missing topic before they go to the dead letters.
      {"topic.metadata.propagation.max.ms", "2000"},
  };
}

std::map<std::string, std::string> consumer_defaults() {
  return {
      // For an offset that is out of range. The option "start" is StartPositions' business.
      {"auto.offset.reset", "earliest"},
      {"enable.auto.commit", "false"},
      {"enable.auto.offset.store", "false"},
      {"enable.partition.eof", "true"},
      // What is fetched ahead, and no channel counts.
      {"queued.max.messages.kbytes", "8192"},
      {"fetch.wait.max.ms", "100"},
      // How long a dead node keeps its partitions.
      {"session.timeout.ms", "15000"},
      {"topic.metadata.refresh.interval.ms", "30000"},
  };
}

void add_security(const Json& options, const Permissions& permissions, ClientConfig& config) {
  auto& properties = config.properties;
  const Json& tls = options["tls"];
  const Json& sasl = options["sasl"];
  properties["security.protocol"] =
      std::string(sasl.is_null() ? "" : "sasl_") + (tls.is_null() ? "plaintext" : "ssl");
  if (!tls.is_null()) properties["ssl.endpoint.identification.algorithm"] = "https";
  if (tls.has("ca")) properties["ssl.ca.pem"] = permissions.read(tls["ca"].text(), kMaxPemSize);
  if (tls.has("cert")) {
    // Given as text, librdkafka would send only the first certificate of a chain.
    config.certificate = permissions.read(tls["cert"].text(), kMaxPemSize);
    properties["ssl.certificate.location"] = tls["cert"].text();
    properties["ssl.key.pem"] = permissions.read(tls["key"].text(), kMaxPemSize);
  }
  for (const JsonMember& member : sasl.members()) properties["sasl." + member.key] = member.value.text();
}

ClientConfig client_config(std::map<std::string, std::string> defaults, const Json& options,
                           const Permissions& permissions) {
  ClientConfig config{std::move(defaults)};
  config.properties.insert({{"client.id", "rollway"},
                            {"log.thread.name", "false"},
                            {"socket.nagle.disable", "true"},
                            {"socket.keepalive.enable", "true"},
                            {"reconnect.backoff.max.ms", "2000"}});
  // Newer releases would gather metrics for any broker that asks.
  if (rd_kafka_version() >= 0x02050000) config.properties["enable.metrics.push"] = "false";
  std::vector<std::string> brokers = options["brokers"].texts();
  std::sort(brokers.begin(), brokers.end());
  config.properties["bootstrap.servers"] = join(brokers, ",");
  add_security(options, permissions, config);
  for (const JsonMember& member : options["properties"].members()) {
    // librdkafka has two names for it, and would take whichever comes last.
    config.properties[member.key == "queue.buffering.max.ms" ? "linger.ms" : member.key] =
        member.value.text();
  }
  return config;
}

}  // namespace

std::string ClientConfig::fingerprint() const {
  std::string text = certificate;
  for (const auto& [name, value] : properties) text += fmt::format("\n{} {} {}", name, value.size(), value);
  return sha256(text);
}

bool ClientConfig::creates_topics() const { return properties.at("allow.auto.create.topics") == "true"; }

Millis ClientConfig::request_timeout() const {
  return Millis(std::strtol(properties.at("request.timeout.ms").c_str(), nullptr, 0));
}

ClientConfig producer_config(const Json& options, const Permissions& permissions) {
  ClientConfig config = client_config(producer_defaults(), options, permissions);
  config.properties["compression.type"] = options["compression"].text();
  const bool creates_topics = options.has("create_topics")
                                  ? options["create_topics"].flag()
                                  : text::Template(options["topic"].text()).fields().empty();
  config.properties["allow.auto.create.topics"] = creates_topics ? "true" : "false";
  return config;
}

ClientConfig consumer_config(const Json& options, const Permissions& permissions) {
  ClientConfig config = client_config(consumer_defaults(), options, permissions);
  config.properties["group.id"] = options["group"].text();
  return config;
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
