#pragma once

#include <map>
#include <string>

#include "node/runtime/permissions.h"
#include "shared/base/time.h"
#include "shared/json/json.h"

namespace rollway::protocols::kafka {

// All that distinguishes one client from another. Sinks whose configurations are equal share a producer.
struct ClientConfig {
  // librdkafka's. They hold secrets.
  std::map<std::string, std::string> properties;
  // The content of the certificate file, which librdkafka reads by itself.
  std::string certificate;

  std::string fingerprint() const;
  // A producer's.
  bool creates_topics() const;
  Millis request_timeout() const;
};

// From a kafka sink's or source's options. They read the files that `tls` names, and throw Error.
ClientConfig producer_config(const Json& options, const Permissions& permissions);
ClientConfig consumer_config(const Json& options, const Permissions& permissions);

// The linked librdkafka's.
std::string library_version();
std::string explain_login_failure(const ClientConfig& config, const std::string& why);

}  // namespace rollway::protocols::kafka
