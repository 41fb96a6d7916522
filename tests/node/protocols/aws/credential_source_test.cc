#include "node/protocols/aws/credential_source.h"

#include "tests/support/errors.h"

namespace rollway::protocols::aws {
namespace {

using Variables = std::map<std::string, std::string>;

Variables with_identity(Variables variables = {}) {
  variables.insert({{"AWS_ROLE_ARN", "arn:env"}, {"AWS_WEB_IDENTITY_TOKEN_FILE", "/run/token"}});
  return variables;
}

Variables with_keys(Variables variables = {}) {
  variables.insert({{"AWS_ACCESS_KEY_ID", "env-id"}, {"AWS_SECRET_ACCESS_KEY", "env-secret"}});
  return variables;
}

CredentialSource choose(const char* options, const Variables& variables,
                        std::vector<std::string> allowed = {}) {
  return choose_source(topology::read_options<catalog::AwsOptions>(Json::parse(options)),
                       Environment(variables), Permissions(Settings{.allow_env = std::move(allowed)}),
                       "node-1");
}

WebIdentity identity(const char* options, const Variables& variables = {}) {
  return std::get<WebIdentity>(choose(options, with_identity(variables)));
}

TEST(CredentialSource, TakesTheFirstThatIsConfigured) {
  const Variables container{{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/credentials/a"}};
  const Variables all = with_keys(with_identity(container));
  const auto own_keys = choose(R"({"access_key_id": "id", "secret_access_key": "s"})", all, {"AWS_*"});
  EXPECT_EQ(std::get<Credentials>(own_keys).access_key_id, "id");
  EXPECT_EQ(std::get<WebIdentity>(choose(R"({"role_arn": "arn:own"})", all, {"AWS_*"})).role_arn, "arn:own");
  EXPECT_EQ(std::get<Credentials>(choose("{}", all, {"AWS_*"})).access_key_id, "env-id");
  EXPECT_EQ(identity("{}", container).role_arn, "arn:env");
  EXPECT_EQ(std::get<ContainerRole>(choose("{}", container)).url.shown(),
            "http://169.254.170.2/v2/credentials/a");
  EXPECT_EQ(std::get<InstanceRole>(choose("{}", {})).service.origin(), "http://169.254.169.254");
}

TEST(CredentialSource, UsesTheEnvironmentsKeysOnlyIfEachIsAllowed) {
  const auto advice = [](const Variables& variables, std::vector<std::string> allowed) {
    return std::get<InstanceRole>(choose("{}", with_keys(variables), std::move(allowed))).advice;
  };
  EXPECT_TRUE(advice({}, {}).ends_with("--allow-env AWS_ACCESS_KEY_ID"));
  EXPECT_TRUE(advice({}, {"AWS_ACCESS_KEY_ID"}).ends_with("--allow-env AWS_SECRET_ACCESS_KEY"));
  EXPECT_TRUE(
      advice({{"AWS_SESSION_TOKEN", "t"}}, {"AWS_*_KEY*"}).ends_with("--allow-env AWS_SESSION_TOKEN"));
}

TEST(CredentialSource, ConfinesATokenWhoseFileOrRecipientTheTopologyChose) {
  EXPECT_FALSE(identity("{}").is_file_confined);
  EXPECT_FALSE(identity(R"({"role_arn": "arn:own", "region": "eu-west-1"})").is_file_confined);
  EXPECT_TRUE(identity(R"({"web_identity_token_file": "/run/token"})").is_file_confined);
  EXPECT_TRUE(identity(R"({"sts_endpoint": "https://sts.example"})").is_file_confined);
}

TEST(CredentialSource, FindsSts) {
  const auto sts = [](const char* options, const Variables& variables) {
    return identity(options, variables).sts.origin();
  };
  EXPECT_EQ(sts("{}", {}), "https://sts.us-east-1.amazonaws.com");
  EXPECT_EQ(sts(R"({"region": "cn-north-1"})", {}), "https://sts.cn-north-1.amazonaws.com.cn");
  EXPECT_EQ(sts(R"({"region": "us-west-2"})", {{"AWS_REGION", "eu-west-1"}}),
            "https://sts.eu-west-1.amazonaws.com");
  Variables variables{{"AWS_ENDPOINT_URL", "https://all.example"}};
  EXPECT_EQ(sts("{}", variables), "https://all.example");
  variables["AWS_ENDPOINT_URL_STS"] = "https://sts.example";
  EXPECT_EQ(sts("{}", variables), "https://sts.example");
  variables["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"] = "True";
  EXPECT_EQ(sts("{}", variables), "https://sts.us-east-1.amazonaws.com");
}

TEST(CredentialSource, ARegionCannotLeadToAHostOfACustomer) {
  for (const char* options :
       {R"({"region": "s3"})", R"({"region": "s3-us-west-2"})", R"({"region": "s3.eu-west-1"})"})
    EXPECT_ERROR(identity(options), "AWS has no region");
}

TEST(CredentialSource, AWebIdentityNeedsARoleAndAToken) {
  EXPECT_ERROR(choose(R"({"role_arn": "arn:own"})", {}), "web_identity_token_file");
  EXPECT_ERROR(choose(R"({"web_identity_token_file": "/a"})", {}), "role_arn");
}

TEST(CredentialSource, AContainersKeysTravelEncryptedOrStayOnTheMachine) {
  const auto at = [](const char* url) { return choose("{}", {{"AWS_CONTAINER_CREDENTIALS_FULL_URI", url}}); };
  for (const char* url :
       {"https://a.example/k", "http://localhost:1/k", "http://169.254.170.23/k", "http://[fd00:ec2::23]"})
    EXPECT_TRUE(std::holds_alternative<ContainerRole>(at(url))) << url;
  EXPECT_ERROR(at("http://a.example/k"), "unencrypted");
  EXPECT_ERROR(at("a.example"), "AWS_CONTAINER_CREDENTIALS_FULL_URI is wrong");
}

TEST(CredentialSource, FindsTheMetadataServiceUnlessItIsDisabled) {
  const auto service = [](const char* options, const Variables& variables) {
    return std::get<InstanceRole>(choose(options, variables)).service.origin();
  };
  const char* own = R"({"metadata_endpoint": "http://own.example"})";
  Variables variables{{"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "IPv6"}};
  EXPECT_EQ(service("{}", variables), "http://[fd00:ec2::254]");
  variables["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = "http://env.example/";
  EXPECT_EQ(service("{}", variables), "http://env.example");
  EXPECT_EQ(service(own, variables), "http://own.example");
  EXPECT_ERROR(service(own, {{"AWS_EC2_METADATA_DISABLED", "true"}}), "no AWS credentials");
}

}  // namespace
}  // namespace rollway::protocols::aws
