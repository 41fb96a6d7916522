#include "node/protocols/aws/sigv4.h"

#include <gtest/gtest.h>

#include "shared/base/hash.h"

// The expected signatures were computed by botocore 1.29, for the same requests.
namespace rollway::protocols::aws {
namespace {

constexpr int64_t kTime = 1'369'353'600'123;  // 2013-05-24T00:00:00.123Z

net::HttpCall sign(net::HttpCall call, const std::string& service, std::optional<std::string> token = {}) {
  return sign_v4(std::move(call), {"AKIDEXAMPLE", "example/secret+key", std::move(token)},
                 {"eu-west-1", service}, kTime);
}

std::string signature(const net::HttpCall& call) {
  const std::string& header = *call.find_header("authorization");
  return header.substr(header.rfind('=') + 1);
}

net::HttpCall put_one_line() {
  return {.method = "PUT",
          .url = Url::parse("https://logs.s3.eu-west-1.amazonaws.com/a.log"),
          .headers = {{"If-None-Match", "*"}},
          .body = net::HttpBody::of("one\n")};
}

TEST(SigV4, CoversTheHostTheHeadersAndTheBody) {
  const net::HttpCall call = sign(put_one_line(), "s3");
  EXPECT_EQ(*call.find_header("authorization"),
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20130524/eu-west-1/s3/aws4_request, "
            "SignedHeaders=host;if-none-match;x-amz-content-sha256;x-amz-date, "
            "Signature=684bf23f03faa9bbe82f98de8092d8b3a68e7c9282b56adec2700ff8b11a67ba");
  EXPECT_EQ(*call.find_header("x-amz-date"), "20130524T000000Z");
  EXPECT_EQ(*call.find_header("x-amz-content-sha256"), sha256("one\n"));
}

TEST(SigV4, TakesTheHashOfABodyThatIsNotInMemory) {
  net::HttpCall call = put_one_line();
  call.body = {.size = 4, .sha256 = sha256("one\n")};
  EXPECT_EQ(signature(sign(call, "s3")), signature(sign(put_one_line(), "s3")));
}

TEST(SigV4, SigningAgainGivesTheSameRequest) {
  const net::HttpCall once = sign(put_one_line(), "s3", "token");
  EXPECT_EQ(sign(once, "s3", "token").headers, once.headers);
}

TEST(SigV4, EncodesAKeyOfS3OnceAndDoesNotResolveIt) {
  for (const char* key : {"day%3D1/a%20b%2B%25%C3%A9//../c", "day=1/a b+%25é//../c"}) {
    const Url url = Url::parse(std::string("http://127.0.0.1:9000/logs/") + key);
    EXPECT_EQ(signature(sign({.method = "PUT", .url = url}, "s3")),
              "56a30458adefe6cb626b0c2a3e53b35ddc4c04a9e41bdd5fa600a6d21c4965a6");
  }
}

TEST(SigV4, SortsTheQueryByNameAndThenByValue) {
  const auto call =
      sign({.url = Url::parse("https://store.example/logs?uploads&prefix=a/b&a-b=2&a=3&a=1")}, "s3");
  EXPECT_EQ(call.url.query, "a=1&a=3&a-b=2&prefix=a%2Fb&uploads=");
  EXPECT_EQ(signature(call), "0b7ebbd134272401fed5106f6e8cf0cddab3e6cc1d59c0622c0cd64d98b0f1d8");
}

TEST(SigV4, ResolvesThePathOfAnotherServiceAndEncodesItTwice) {
  const auto call =
      sign({.method = "POST",
            .url = Url::parse("https://search.example/%3Clogs%3E/./x/../_bulk?pipeline=a%20b"),
            .headers = {{"Content-Type", "  application/x-ndjson;   v=1 "}, {"User-Agent", "any"}},
            .body = net::HttpBody::of("{}\n")},
           "es", "session/token=");
  EXPECT_EQ(*call.find_header("x-amz-security-token"), "session/token=");
  EXPECT_EQ(signature(call), "192a59bba0d5e5e4c16b4b023aafe724205caf49337ffcc481255e69775554fb");
}

}  // namespace
}  // namespace rollway::protocols::aws
