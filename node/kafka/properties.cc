#include "node/kafka/properties.h"

#include <algorithm>

#include "shared/base/hash.h"
#include "shared/base/text.h"

namespace rollway::kafka {
namespace {

constexpr size_t kLargestPem = 4 * kMiB;

// A topology may change those of these that shared/catalog/kafka.cc allows.
std::map<std::string, std::string> producer_defaults() {
  return {
      {"enable.idempotence", "true"},
      {"message.timeout.ms", "0"},
      // The channels bound what is in flight, in bytes. A second bound could only make sinks fail.
      {"queue.buffering.max.messages", "10000000"},
      {"queue.buffering.max.kbytes", "2147483647"},
      {"client.id", "rollway"},
      {"linger.ms", "20"},
      {"socket.nagle.disable", "true"},
      {"socket.keepalive.enable", "true"},
      {"reconnect.backoff.max.ms", "2000"},
      // How long events wait for a missing topic before they go to the dead letters.
      {"topic.metadata.propagation.max.ms", "2000"},
  };
}

void add_security(const Json& options, const Permissions& permissions, ClientConfig& config) {
  auto& properties = config.properties;
  const Json& tls = options["tls"];
  const Json& sasl = options["sasl"];
  properties["security.protocol"] =
      std::string(sasl.is_null() ? "" : "sasl_") + (tls.is_null() ? "plaintext" : "ssl");
  if (!tls.is_null()) properties["ssl.endpoint.identification.algorithm"] = "https";
  if (tls.has("ca")) properties["ssl.ca.pem"] = permissions.read(tls["ca"].text(), kLargestPem);
  if (tls.has("cert")) {
    // Given as text, librdkafka would send only the first certificate of a chain.
    config.certificate = permissions.read(tls["cert"].text(), kLargestPem);
    properties["ssl.certificate.location"] = tls["cert"].text();
    properties["ssl.key.pem"] = permissions.read(tls["key"].text(), kLargestPem);
  }
  for (const JsonMember& member : sasl.members()) properties["sasl." + member.key] = member.value.text();
}

}  // namespace

std::string ClientConfig::fingerprint() const {
  std::string text = certificate;
  for (const auto& [name, value] : properties) text += fmt::format("\n{} {} {}", name, value.size(), value);
  return sha256(text);
}

ClientConfig producer_config(const Json& options, const Permissions& permissions) {
  ClientConfig config{producer_defaults()};
  std::vector<std::string> brokers = options["brokers"].texts();
  std::sort(brokers.begin(), brokers.end());
  config.properties["bootstrap.servers"] = join(brokers, ",");
  config.properties["compression.type"] = options["compression"].text();
  add_security(options, permissions, config);
  for (const JsonMember& member : options["properties"].members()) {
    // librdkafka has two names for it, and would take whichever comes last.
    config.properties[member.key == "queue.buffering.max.ms" ? "linger.ms" : member.key] =
        member.value.text();
  }
  return config;
}

}  // namespace rollway::kafka
