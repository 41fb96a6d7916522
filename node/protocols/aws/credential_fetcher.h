#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "node/net/http/client.h"
#include "node/protocols/aws/credential_source.h"

namespace rollway::protocols::aws {

// Gets temporary credentials from one source. It belongs to the loop, and makes one attempt at a time.
class CredentialFetcher {
 public:
  using Done = std::function<void(const Credentials& credentials, const std::optional<Error>& failure)>;

  virtual ~CredentialFetcher() = default;

  // Calls `done` once, never from inside this call or after destruction. `done` may destroy the fetcher.
  virtual void fetch(Done done) = 0;
};

// `sink` has the sink's own TLS and proxy.
std::unique_ptr<CredentialFetcher> make_fetcher(Node& node, const WebIdentity& source,
                                                const net::HttpClient::Settings& sink);
// These two never use a proxy.
std::unique_ptr<CredentialFetcher> make_fetcher(Node& node, const ContainerRole& source);
std::unique_ptr<CredentialFetcher> make_fetcher(Node& node, const InstanceRole& source);

// Both throw an Error that does not quote the response.
Credentials parse_sts_credentials(std::string_view xml);
Credentials parse_role_credentials(std::string_view json);

}  // namespace rollway::protocols::aws
