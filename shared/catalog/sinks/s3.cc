#include "shared/catalog/sinks/s3.h"

#include <algorithm>

#include "shared/base/text.h"
#include "shared/base/url.h"

namespace rollway::catalog::sinks {

using topology::Type;
using topology::TypeOf;

TypeOf<std::string> bucket_type() {
  return Type::text().checked([](std::string_view text) {
    if (!is_name(text))
      throw Error(R"({} is not a bucket's name; write the name alone, and put a path in "prefix")",
                  quote(text));
  });
}

TypeOf<std::string> key_prefix_type() {
  return Type::event_template().checked([](std::string_view text) {
    // Stores and proxies disagree on what these mean in a key.
    const std::string path = fmt::format("/{}", text);
    for (const char* odd : {"//", "/./", "/../"}) {
      if (path.find(odd) != std::string::npos)
        throw Error(R"(a prefix cannot start with "/", or have an empty, "." or ".." folder; take it out)");
    }
  });
}

bool is_host_label(std::string_view bucket) {
  constexpr size_t kMaxLabelSize = 63;
  return bucket.size() <= kMaxLabelSize && std::ranges::all_of(bucket, [](char c) {
           return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-';
         });
}

void S3Options::check(const topology::Findings& findings) const {
  aws.check(findings, "");
  objects.client.check(endpoint.value_or("https:"), findings);
  if (kms_key_id && server_side_encryption == "AES256")
    findings.error("kms_key_id",
                   R"(AES256 takes no key; leave "server_side_encryption" out, or write "aws:kms")");
  if (addressing != Addressing::kVirtual) return;
  if (!std::ranges::all_of(split(bucket, '.'), is_host_label))
    findings.error("addressing", R"(this bucket's name cannot be part of a host name; write "path")");
  if (endpoint && is_ip_address(Url::parse(*endpoint).address.host))
    findings.error("addressing", R"(a bucket cannot be put before an IP address; write "path")");
}

}  // namespace rollway::catalog::sinks
