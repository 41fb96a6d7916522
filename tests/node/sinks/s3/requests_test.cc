#include "node/sinks/s3/requests.h"

#include "shared/base/hash.h"
#include "shared/catalog/builtin.h"
#include "shared/topology/topology.h"
#include "tests/support/errors.h"

namespace rollway::sinks::s3 {
namespace {

Bucket bucket(const std::string& members, const std::map<std::string, std::string>& variables = {}) {
  const Json options = topology::parse_component(R"({"type": "s3", "channel": "queue", )" + members + "}",
                                                 topology::ComponentKind::kSink, catalog::builtin_catalog());
  return Bucket::of(topology::read_options<catalog::sinks::S3Options>(options),
                    protocols::aws::Environment(variables));
}

net::HttpCall put(const Bucket& bucket, std::string_view key = "k") {
  return put_object(bucket, key, {.sha256 = sha256("")});
}

std::string header(const std::string& members, std::string_view name) {
  const net::HttpCall call = put(bucket(R"("bucket": "logs", )" + members));
  return call.find_header(name) != nullptr ? *call.find_header(name) : "none";
}

TEST(S3Request, AddressesTheBucket) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("bucket": "logs")", "https://logs.s3.us-east-1.amazonaws.com/k"},
      {R"("bucket": "logs", "region": "cn-north-1")", "https://logs.s3.cn-north-1.amazonaws.com.cn/k"},
      {R"("bucket": "a.logs")", "https://s3.us-east-1.amazonaws.com/a.logs/k"},
      {R"("bucket": "Old_Logs")", "https://s3.us-east-1.amazonaws.com/Old_Logs/k"},
      {R"("bucket": "logs", "addressing": "path")", "https://s3.us-east-1.amazonaws.com/logs/k"},
      {R"("bucket": "logs", "endpoint": "http://store:9000/s3/", "region": "auto")",
       "http://store:9000/s3/logs/k"},
      {R"("bucket": "logs", "endpoint": "https://store", "addressing": "virtual")", "https://logs.store/k"},
  };
  for (const auto& [members, url] : cases) EXPECT_EQ(put(bucket(members)).url.shown(), url);
}

TEST(S3Request, TheEnvironmentGivesWhatTheTopologyLeavesOut) {
  const char* plain = R"("bucket": "logs")";
  EXPECT_EQ(bucket(plain, {{"AWS_DEFAULT_REGION", "eu-west-3"}}).url.shown(),
            "https://logs.s3.eu-west-3.amazonaws.com");
  const std::map<std::string, std::string> variables{{"AWS_REGION", "env"},
                                                     {"AWS_ENDPOINT_URL_S3", "http://env"}};
  EXPECT_EQ(bucket(plain, variables).url.shown(), "http://env/logs");
  const Bucket own = bucket(R"("bucket": "logs", "region": "own", "endpoint": "http://own")", variables);
  EXPECT_EQ(own.region + " " + own.url.shown(), "own http://own/logs");
}

TEST(S3Request, AKeyStaysText) {
  EXPECT_EQ(put(bucket(R"("bucket": "logs")"), "a=1/b c+%2F?x#é").url.target(),
            "/a%3D1/b%20c%2B%252F%3Fx%23%C3%A9");
}

TEST(S3Request, HasTheHeadersOfTheOptions) {
  EXPECT_EQ(header(R"("codec": "json")", "content-type"), "application/gzip");
  EXPECT_EQ(header(R"("compression": "zstd")", "content-type"), "application/zstd");
  EXPECT_EQ(header(R"("compression": "none")", "content-type"), "text/plain");
  EXPECT_EQ(header(R"("compression": "none", "codec": "json")", "content-type"), "application/x-ndjson");
  EXPECT_EQ(header(R"("compression": "gzip")", "content-encoding"), "none");
  EXPECT_EQ(header(R"("storage_class": "GLACIER_IR")", "x-amz-storage-class"), "GLACIER_IR");
  EXPECT_EQ(header(R"("acl": "private")", "x-amz-acl"), "private");
  EXPECT_EQ(header(R"("acl": "private")", "x-amz-server-side-encryption"), "none");
  EXPECT_EQ(header(R"("server_side_encryption": "AES256")", "x-amz-server-side-encryption"), "AES256");
  EXPECT_EQ(header(R"("kms_key_id": "alias/a")", "x-amz-server-side-encryption"), "aws:kms");
  EXPECT_EQ(header(R"("kms_key_id": "alias/a")", "x-amz-server-side-encryption-aws-kms-key-id"), "alias/a");
  EXPECT_EQ(header(R"("checksum": true)", "x-amz-checksum-sha256"),
            "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=");
  EXPECT_EQ(header(R"("checksum": false)", "x-amz-checksum-sha256"), "none");
}

TEST(S3Request, OptionsThatCannotWorkAreRefused) {
  EXPECT_ERROR(bucket(R"("bucket": "s3://logs/app")"), "the name alone");
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("prefix": "/app/")", "cannot start with"},
      {R"("prefix": "app/../b/")", "cannot start with"},
      {R"("region": "Ireland")", "AWS has no region"},
      {R"("region": "a.example/")", "not a region"},
      {R"("access_key_id": "id")", "secret_access_key"},
      {R"("session_token": "t")", "access_key_id"},
      {R"("access_key_id": "id", "secret_access_key": "s", "role_arn": "arn")", "only one"},
      {R"("kms_key_id": "k", "server_side_encryption": "AES256")", "takes no key"},
      {R"("endpoint": "http://127.0.0.1:1", "addressing": "virtual")", "IP address"},
      {R"("endpoint": "http://store", "tls": {})", "no effect"},
  };
  for (const auto& each : cases) EXPECT_ERROR(bucket(R"("bucket": "logs", )" + each.first), each.second);
}

}  // namespace
}  // namespace rollway::sinks::s3
