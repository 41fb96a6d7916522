#include "node/net/http/response_reader.h"

#include <gtest/gtest.h>

#include "shared/base/error.h"
#include "shared/base/units.h"

namespace rollway::net {
namespace {

// "STATUS BODY, keeps" or "..., closes", after the bytes have come one at a time and the server has closed.
std::string read_slowly(std::string_view bytes, bool expects_body = true) {
  HttpResponseReader reader(expects_body);
  bool is_whole = false;
  for (size_t i = 0; i < bytes.size() && !is_whole; ++i) {
    std::string_view byte = bytes.substr(i, 1);
    is_whole = reader.read(byte);
  }
  if (!is_whole && !reader.finish()) return "incomplete";
  return fmt::format("{} {}, {}", reader.response().status, reader.response().body,
                     reader.keeps_alive() ? "keeps" : "closes");
}

TEST(HttpResponseReader, ReadsEachWayToEndABody) {
  EXPECT_EQ(read_slowly("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nab"), "200 ab, keeps");
  EXPECT_EQ(read_slowly("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n"),
            "200 ab, keeps");
  EXPECT_EQ(read_slowly("HTTP/1.0 500 No\r\n\r\nab"), "500 ab, closes");
  EXPECT_EQ(read_slowly("HTTP/1.1 204 No Content\r\n\r\n"), "204 , keeps");
  EXPECT_EQ(read_slowly("HTTP/1.1 200\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"), "200 , closes");
  EXPECT_EQ(read_slowly("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", false), "200 , keeps");
  EXPECT_EQ(read_slowly("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 OK\r\nContent-Length: 1\r\n\r\na"),
            "201 a, keeps");
}

TEST(HttpResponseReader, TakesNoCutResponseForWhole) {
  for (const char* bytes : {"", "HTTP/1.1 200 OK\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nab",
                            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n"}) {
    EXPECT_EQ(read_slowly(bytes), "incomplete") << bytes;
  }
}

TEST(HttpResponseReader, RefusesOtherProtocolsAndEndlessBodies) {
  EXPECT_THROW(read_slowly("SSH-2.0-OpenSSH\r\n"), Error);
  const std::string endless = "HTTP/1.1 200 OK\r\n\r\n" + std::string(32 * kMiB, 'x');
  std::string_view input = endless;
  EXPECT_THROW(HttpResponseReader(true).read(input), Error);
}

TEST(HttpResponse, LimitsRetryAfter) {
  const auto delay = [](const char* value) {
    return HttpResponse{429, {{"retry-after", value}}}.retry_after();
  };
  EXPECT_EQ(delay("7"), 7s);
  EXPECT_EQ(delay("9223372036854775807"), 15min);
  EXPECT_EQ(delay("-1"), 0s);
  EXPECT_EQ(delay("Sun, 06 Nov 1994 08:49:37 GMT"), 0s);
  EXPECT_EQ(delay("soon"), std::nullopt);
}

}  // namespace
}  // namespace rollway::net
