// What S3, STS and the services that grant roles answer.

#include "node/protocols/aws/credential_fetcher.h"
#include "node/protocols/aws/xml.h"
#include "tests/fuzz/target.h"

namespace rollway {

std::vector<std::string> fuzz_seeds() {
  return {
      "<R><Code>A</Code><Message>&lt;&#39;&#x41;</Message><AccessKeyId>i</AccessKeyId>"
      "<SecretAccessKey>s</SecretAccessKey><Expiration>2026-01-02T03:04:05Z</Expiration></R>",
      R"({"Code": "Success", "AccessKeyId": "i", "SecretAccessKey": "s", "Expiration": "2026-01-02T03:04:05Z"})",
  };
}

void fuzz(std::string_view input) {
  namespace aws = protocols::aws;
  ROLLWAY_CHECK(aws::describe_error(400, input).find('\n') == std::string::npos);
  input.starts_with('{') ? aws::parse_role_credentials(input) : aws::parse_sts_credentials(input);
}

}  // namespace rollway
