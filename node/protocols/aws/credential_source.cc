#include "node/protocols/aws/credential_source.h"

#include "shared/base/text.h"

namespace rollway::protocols::aws {
namespace {

constexpr size_t kMaxSessionNameSize = 64;
constexpr const char* kEcsHost = "169.254.170.2";

// Throws Forbidden if they are set, but not for topologies.
std::optional<Credentials> find_environment_keys(const Environment& environment,
                                                 const Permissions& permissions) {
  const auto read = [&](const std::string& name) {
    std::optional<std::string> value = environment.get(name);
    if (value) permissions.check_env(name);
    return value;
  };
  const auto id = read("AWS_ACCESS_KEY_ID");
  const auto secret = id ? read("AWS_SECRET_ACCESS_KEY") : std::nullopt;
  if (!id || !secret) return std::nullopt;
  return Credentials{*id, *secret, read("AWS_SESSION_TOKEN")};
}

Url choose_sts(const catalog::AwsOptions& options, const Environment& environment) {
  if (options.sts_endpoint) return Url::parse(*options.sts_endpoint);
  if (const auto url = environment.endpoint("STS")) return *url;
  // The node's own region is the nearest, and a private network may reach no other.
  return regional_endpoint("sts", environment.region().value_or(choose_region(options, environment)));
}

WebIdentity web_identity(const catalog::AwsOptions& options, const Environment& environment,
                         const std::string& node_id) {
  const auto role = options.role_arn ? options.role_arn : environment.get("AWS_ROLE_ARN");
  const auto file = options.web_identity_token_file ? options.web_identity_token_file
                                                    : environment.get("AWS_WEB_IDENTITY_TOKEN_FILE");
  if (!role) throw Error(R"(a web identity needs a role; set "role_arn", or AWS_ROLE_ARN for the node)");
  if (!file) {
    throw Error(R"(a role is assumed with a web identity; set "web_identity_token_file", or )"
                "AWS_WEB_IDENTITY_TOKEN_FILE for the node");
  }
  return {.sts = choose_sts(options, environment),
          .role_arn = *role,
          .session_name = environment.get("AWS_ROLE_SESSION_NAME")
                              .value_or(("rollway-" + node_id).substr(0, kMaxSessionNameSize)),
          .token_file = *file,
          .is_file_confined = options.web_identity_token_file || options.sts_endpoint,
          .is_sts_from_topology = options.sts_endpoint.has_value()};
}

std::optional<ContainerRole> find_container_role(const Environment& environment) {
  const auto path = environment.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  const auto url =
      path ? Url::parse(fmt::format("http://{}{}{}", kEcsHost, path->starts_with('/') ? "" : "/", *path))
           : environment.url("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  if (!url) return std::nullopt;
  const std::string& host = url->address.host;
  const bool is_agent = host == kEcsHost || host == "169.254.170.23" || host == "fd00:ec2::23";
  if (!url->is_https && !url->address.is_loopback() && !is_agent) {
    throw Error(
        "the node's AWS_CONTAINER_CREDENTIALS_FULL_URI would fetch keys unencrypted from {}; use https, "
        "loopback, or the agent of ECS or EKS",
        url->origin());
  }
  return ContainerRole{*url, environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
                       environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")};
}

Url choose_metadata_service(const catalog::AwsOptions& options, const Environment& environment) {
  if (options.metadata_endpoint) return Url::parse(*options.metadata_endpoint);
  if (const auto url = environment.url("AWS_EC2_METADATA_SERVICE_ENDPOINT")) return *url;
  const bool is_ipv6 =
      lower(environment.get("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE").value_or("")) == "ipv6";
  return Url::parse(is_ipv6 ? "http://[fd00:ec2::254]" : "http://169.254.169.254");
}

}  // namespace

CredentialSource choose_source(const catalog::AwsOptions& options, const Environment& environment,
                               const Permissions& permissions, const std::string& node_id) {
  if (options.access_key_id && options.secret_access_key)
    return Credentials{*options.access_key_id, *options.secret_access_key, options.session_token};
  if (options.role_arn || options.web_identity_token_file) return web_identity(options, environment, node_id);

  std::string advice = R"(give the node a role, or set "access_key_id" and "secret_access_key")";
  try {
    if (const auto keys = find_environment_keys(environment, permissions)) return *keys;
  } catch (const Forbidden& error) {
    advice = fmt::format("its environment has keys, but {}", error.what());
  }
  if (environment.get("AWS_WEB_IDENTITY_TOKEN_FILE")) return web_identity(options, environment, node_id);
  if (const auto role = find_container_role(environment)) return *role;
  if (environment.is_true("AWS_EC2_METADATA_DISABLED"))
    throw Error("the node has no AWS credentials, and AWS_EC2_METADATA_DISABLED is set; {}", advice);
  return InstanceRole{choose_metadata_service(options, environment), advice};
}

}  // namespace rollway::protocols::aws
