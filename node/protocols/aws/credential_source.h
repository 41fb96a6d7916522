#pragma once

#include <optional>
#include <string>
#include <variant>

#include "node/protocols/aws/credentials.h"
#include "node/protocols/aws/environment.h"
#include "node/runtime/permissions.h"

namespace rollway::protocols::aws {

// A role that STS grants in exchange for an OIDC token.
struct WebIdentity {
  Url sts;
  std::string role_arn;
  std::string session_name;
  std::string token_file;
  // Whoever has the token can assume the role. So if a topology chose the file or its recipient, the file
  // must be one that topologies may read.
  bool is_file_confined = true;
  bool is_sts_from_topology = false;
};

// The role of an ECS task, or an EKS Pod Identity. Only the environment names it.
struct ContainerRole {
  Url url;
  std::optional<std::string> token;
  std::optional<std::string> token_file;  // it takes precedence
};

// The role of an EC2 instance, by IMDSv2. It is the last resort.
struct InstanceRole {
  Url service;
  std::string advice;  // what to do if the machine has none
};

using CredentialSource = std::variant<Credentials, WebIdentity, ContainerRole, InstanceRole>;

// The first that is configured: the topology's keys or web identity, the environment's keys if topologies may
// read them, its web identity, the container's role, and the instance's. It does no I/O. Throws Error.
CredentialSource choose_source(const catalog::AwsOptions& options, const Environment& environment,
                               const Permissions& permissions, const std::string& node_id);

}  // namespace rollway::protocols::aws
