#include "node/protocols/aws/credential_fetcher.h"
#include "node/protocols/aws/signer.h"
#include "node/protocols/aws/xml.h"
#include "tests/support/errors.h"

namespace rollway::protocols::aws {
namespace {

TEST(AwsXml, FindsAnElementAndDecodesIt) {
  EXPECT_EQ(xml_text("<A><Bc>1</Bc><B>\n &lt;&#39;&#x41;&amp;amp; & &x; &#999;</B></A>", "B"),
            "<'A&amp; & &x; &#999;");
  EXPECT_EQ(xml_text("<B></B>", "B"), "");
  EXPECT_EQ(xml_text("<B>cut", "B"), std::nullopt);
  EXPECT_EQ(xml_text("</B><A>1</A>", "B"), std::nullopt);
}

TEST(AwsXml, AnErrorIsOneLineWithoutTheRequest) {
  EXPECT_EQ(describe_error(400, "<Error><Code>Bad</Code><Message>a\nb</Message><Token-0>t</Token-0></Error>"),
            "400 Bad (a\\nb)");
  EXPECT_EQ(describe_error(404, "some page"), "404");
}

TEST(AwsCredentials, AreReadFromSts) {
  const Credentials read = parse_sts_credentials(
      "<R><Credentials><AccessKeyId>id</AccessKeyId><SecretAccessKey>s+/</SecretAccessKey>"
      "<SessionToken>t=</SessionToken><Expiration>1970-01-01T00:00:02Z</Expiration></Credentials></R>");
  EXPECT_EQ(std::tie(read.access_key_id, read.secret_access_key, read.session_token, read.expires_at),
            std::tuple("id", "s+/", "t=", 2000));
  EXPECT_ERROR(parse_sts_credentials("<html>welcome</html>"), "no keys");
}

TEST(AwsCredentials, AreReadFromARole) {
  const Credentials read = parse_role_credentials(
      R"({"AccessKeyId": "id", "SecretAccessKey": "s", "Token": "t", "Expiration": "1970-01-01T00:00:02.5Z"})");
  EXPECT_EQ(std::tie(read.access_key_id, read.secret_access_key, read.session_token, read.expires_at),
            std::tuple("id", "s", "t", 2500));
  EXPECT_ERROR(parse_role_credentials(R"({"SecretAccessKey": "s)"), "not JSON");
  EXPECT_ERROR(parse_role_credentials(R"({"Code": "AssumeRoleUnauthorizedAccess"})"), "Unauthorized");
  EXPECT_ERROR(
      parse_role_credentials(R"({"AccessKeyId": "i", "SecretAccessKey": "s", "Expiration": "soon"})"),
      "not a time");
}

TEST(AwsCredentials, AreRenewedOnlyIfTheServerBlamesThem) {
  EXPECT_TRUE(refuses_token({.status = 400, .body = "<Code>ExpiredToken</Code>"}));
  EXPECT_TRUE(
      refuses_token({.status = 403, .body = "The security token included in the request is expired"}));
  EXPECT_FALSE(refuses_token({.status = 403, .body = "<Code>AccessDenied</Code>"}));
  EXPECT_FALSE(refuses_token({.status = 200, .body = "an event with ExpiredToken"}));
}

}  // namespace
}  // namespace rollway::protocols::aws
