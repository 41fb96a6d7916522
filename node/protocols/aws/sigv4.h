#pragma once

#include <cstdint>
#include <string>

#include "node/net/http/client_messages.h"
#include "node/protocols/aws/credentials.h"

namespace rollway::protocols::aws {

// What a signature is valid for.
struct SigningScope {
  std::string region;
  std::string service;  // such as "s3" or "es"
};

// The call with AWS's Signature Version 4 in its headers, and its query in canonical form. The signature
// covers the body, which must be in memory or have its SHA-256.
net::HttpCall sign_v4(net::HttpCall call, const Credentials& credentials, const SigningScope& scope,
                      int64_t epoch_millis);

}  // namespace rollway::protocols::aws
