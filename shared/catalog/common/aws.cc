#include "shared/catalog/common/aws.h"

#include "shared/base/text.h"
#include "shared/base/url.h"

namespace rollway::catalog {

topology::TypeOf<std::string> aws_region_type() {
  return topology::Type::text().checked([](std::string_view text) {
    if (!is_name(text)) throw Error("{} is not a region; write one such as \"eu-west-1\"", quote(text));
  });
}

void AwsOptions::check(const topology::Findings& findings, std::string_view key_prefix) const {
  const auto key = [&](std::string_view name) { return std::string(key_prefix).append(name); };
  if (access_key_id.has_value() != secret_access_key.has_value()) {
    findings.error(key(access_key_id ? "access_key_id" : "secret_access_key"),
                   R"(give both "access_key_id" and "secret_access_key", or neither)");
  }
  if (session_token && !access_key_id)
    findings.error(key("session_token"), R"(it needs "access_key_id" and "secret_access_key")");
  if (access_key_id && (role_arn || web_identity_token_file)) {
    findings.error(key(role_arn ? "role_arn" : "web_identity_token_file"),
                   "a role is assumed with a web identity, not with keys; give only one of the two");
  }
  if (sts_endpoint) {
    const Url url = Url::parse(*sts_endpoint);
    if (!url.is_https && !url.address.is_loopback())
      findings.warning(key("sts_endpoint"),
                       "the token and the keys would travel unencrypted; write https://");
  }
}

}  // namespace rollway::catalog
