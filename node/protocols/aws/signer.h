#pragma once

#include <memory>
#include <string>

#include "node/net/http/client.h"
#include "shared/catalog/common/aws.h"

namespace rollway::protocols::aws {

// Signs requests to `service`, such as "s3", "es" or "aoss", with the credentials that choose_source() finds.
// It fetches nothing before the first request. Sinks with the same source share its credentials, also across
// a reload. `settings` are the sink's own, whose TLS and proxy may apply to STS. Throws Error.
//
// A body that comes without its SHA-256 is hashed on the loop.
std::shared_ptr<net::RequestSigner> make_signer(Node& node, const catalog::AwsOptions& options,
                                                std::string service,
                                                const net::HttpClient::Settings& settings);

// Whether the server says that the request's temporary credentials have expired or been revoked.
bool refuses_token(const net::HttpResponse& response);

}  // namespace rollway::protocols::aws
