#pragma once

#include "shared/catalog/common/http.h"

namespace rollway::catalog {

topology::TypeOf<std::string> aws_region_type();

// What every sink takes that signs its requests for AWS.
struct AwsOptions : topology::Options {
  std::optional<std::string> region =
      option("region", aws_region_type(), "By default the node's `AWS_REGION`, or without that `us-east-1`.");
  std::optional<std::string> access_key_id =
      option("access_key_id", header_value_type(),
             "Without keys, the sink uses the node's web identity, or its container's or instance's role.");
  std::optional<std::string> secret_access_key = option(
      "secret_access_key", Type::text(), "Write `${file:PATH}`: it stays out of ZooKeeper, and can rotate.");
  std::optional<std::string> session_token =
      option("session_token", header_value_type(), "Goes with temporary keys.");
  std::optional<std::string> role_arn =
      option("role_arn", Type::text(),
             "The role to assume with a web identity. By default the node's `AWS_ROLE_ARN`.");
  std::optional<std::string> web_identity_token_file =
      option("web_identity_token_file", Type::path(),
             "Holds an OIDC token, and is read at each refresh. By default the node's "
             "`AWS_WEB_IDENTITY_TOKEN_FILE`.");
  std::optional<std::string> sts_endpoint = option(
      "sts_endpoint", url_type(),
      "Where the token is exchanged for keys, in place of AWS's STS. The token's file must then be one "
      "that topologies may read.");
  std::optional<std::string> metadata_endpoint = option(
      "metadata_endpoint", url_type(), "The instance metadata service, if it is not at its usual address.");

  // `key_prefix` is "" if these options stand beside the component's own, and otherwise such as "aws.".
  void check(const topology::Findings& findings, std::string_view key_prefix) const;
};

}  // namespace rollway::catalog
