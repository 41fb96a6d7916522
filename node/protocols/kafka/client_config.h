#pragma once

#include <map>
#include <string>

#include "node/runtime/permissions.h"
#include "shared/catalog/common/kafka.h"

namespace rollway::protocols::kafka {

class ClientHandle;
using Properties = std::map<std::string, std::string>;

// Everything that distinguishes one librdkafka client from another.
struct ClientConfig {
  // The options' properties override `defaults`. Reads the files that `tls` names, and throws Error.
  ClientConfig(Properties defaults, const catalog::KafkaClientOptions& options,
               const Permissions& permissions);

  // A hash of both members. Sinks with the same fingerprint share a producer.
  std::string fingerprint() const;

  Properties properties;  // they hold secrets
  // The content of the certificate file, which librdkafka reads by itself.
  std::string certificate;
};

// The version of the linked librdkafka.
std::string library_version();
// Adds advice to librdkafka's message `why`, if the cause may be a known bug of that version.
std::string explain_login_failure(const ClientConfig& config, const std::string& why);

}  // namespace rollway::protocols::kafka
