#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "node/net/http/client_messages.h"
#include "node/protocols/aws/environment.h"
#include "shared/catalog/sinks/s3.h"

namespace rollway::sinks::s3 {

// What all of a sink's PutObject requests have in common.
struct Bucket {
  // Throws Error.
  static Bucket of(const catalog::sinks::S3Options& options, const protocols::aws::Environment& environment);

  std::string name;
  std::string region;
  Url url;  // keys are below it
  net::HttpHeaders headers;
  bool sends_checksum = true;
};

// `body` has its SHA-256. The call is not signed yet, and has no condition.
net::HttpCall put_object(const Bucket& bucket, std::string_view key, net::HttpBody body);

// The same request with a body that matches none of its digests, so that a store cannot accept it. A store
// checks the signature, the bucket and the permission first. Nothing else tells whether a principal that has
// only s3:PutObject may write.
net::HttpCall put_mismatched_object(Bucket bucket, std::string_view key);

net::HttpCall list_no_objects(const Bucket& bucket);
net::HttpCall delete_object(const Bucket& bucket, std::string_view key);

}  // namespace rollway::sinks::s3
