#include "node/net/http/request_reader.h"

#include <gtest/gtest.h>

#include <optional>

namespace rollway::net {
namespace {

using Progress = HttpRequestReader::Progress;

const std::string kPost = "POST / HTTP/1.1\r\n";
const std::string kChunked = kPost + "Transfer-Encoding: chunked\r\n\r\n";
const std::string kBody = "Content-Length: 1\r\n\r\nx";

// Each whole request as "METHOD TARGET [BODY] keep|close;", and then the status of an error.
std::string read_all(std::string_view stream, size_t step) {
  std::string seen;
  std::optional<HttpRequestReader> reader(std::in_place);
  try {
    for (size_t at = 0; at < stream.size(); at += step) {
      std::string_view input = stream.substr(at, step);
      for (Progress progress; (progress = reader->read(input)) != Progress::kNeedsMore;) {
        if (progress != Progress::kIsWhole) continue;
        const HttpRequest& request = reader->request();
        seen += fmt::format("{} {} [{}] {};", request.method, request.target, request.body,
                            request.keeps_alive ? "keep" : "close");
        reader.emplace();
      }
    }
  } catch (const HttpError& error) {
    seen += std::to_string(error.status);
  }
  return seen;
}

void expect_read(const std::string& stream, std::string_view expected) {
  for (const size_t step : {1, 2, 3, 7, 65536})
    EXPECT_EQ(read_all(stream, step), expected) << stream.substr(0, 200) << " in steps of " << step;
}

TEST(HttpRequestReader, ReadsWhatRealClientsSend) {
  const std::vector<std::string> requests{
      kPost + kBody,
      "\r\n" + kPost + kBody,
      kPost + "Expect: 100-continue\r\n" + kBody,
      kPost + "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\n" + kBody,
      kPost + "Empty:\r\nFolded: a\r\n b\r\nName: café\r\n" + kBody,
      kChunked + "1\r\nx\r\n0\r\n\r\n",
      kChunked + "1;a=b\r\nx\r\n0\r\nTrailer: c\r\n\r\n",
      std::string("POST / HTTP/1.1\nA: b\nEmpty:\nContent-Length: 1\n\nx"),
      std::string("POST / HTTP/1.1\nTransfer-Encoding: chunked\n\n1\r\nx\r\n0\r\n\r\n"),
  };
  for (const std::string& request : requests) {
    expect_read(request + request, "POST / [x] keep;POST / [x] keep;");
  }
  expect_read("POST / HTTP/1.0\r\n" + kBody, "POST / [x] close;");
  expect_read("GET /status HTTP/1.0\n\n", "GET /status [] close;");
  expect_read(kPost + "Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 0\r\n\r\n", "POST / [] keep;");
  expect_read("PUT /?a=é HTTP/1.1\r\nConnection: close\r\n" + kBody, "PUT /?a=%C3%A9 [x] close;");
}

TEST(HttpRequestReader, JoinsRepeatedHeadersAndIgnoresTrailers) {
  const std::string stream =
      kPost + "A: é \r\nEmpty:\r\na: 2\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nA: 3\r\n\r\n";
  std::string_view input = stream;
  HttpRequestReader reader;
  ASSERT_EQ(reader.read(input), Progress::kHasHead);
  ASSERT_EQ(reader.read(input), Progress::kIsWhole);
  EXPECT_EQ(reader.request().header("a"), "é, 2");
  EXPECT_TRUE(reader.request().headers.contains("empty"));
}

TEST(HttpRequestReader, RejectsAHeadThatAProxyCouldReadDifferently) {
  for (const char* headers : {
           "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n",
           "Transfer-Encoding: chunked\r\nContent-Length: 5\r\n",
           "Transfer-Encoding:\r\nContent-Length: 5\r\n",
           "Content-Length: 5\r\nContent-Length: 5\r\n",
           "Content-Length : 5\r\n",
           "Transfer-Encoding: chunked, gzip\r\n",
           "A: b\rTransfer-Encoding: chunked\r\n",
           "A:\rxTransfer-Encoding: chunked\r\n",
           ": a\r\n",
       }) {
    expect_read(kPost + headers + "\r\n0\r\n\r\n", "400");
  }
}

TEST(HttpRequestReader, RejectsChunksThatAreNotFramedByCrlf) {
  for (const char* chunks : {"1\nx\r\n0\r\n\r\n", "1\rxx\r\n0\r\n\r\n", "1\r\nx\n\n0\r\n\r\n",
                             "1\r\nxyz0\r\n\r\n", "1;a\nx\r\nx\r\n0\r\n\r\n", "0\r\n\n", "0\r\n\rx"}) {
    expect_read(kChunked + chunks, "400");
  }
}

TEST(HttpRequestReader, LimitsEverythingButTheBody) {
  const std::string large(200'000, 'x');
  std::string headers;
  for (int i = 0; i < 300; ++i) headers += fmt::format("H{}: a\r\n", i);
  const std::vector<std::string> requests{"POST /" + large,
                                          kPost + large,
                                          kPost + "A: " + large,
                                          kPost + headers + kBody,
                                          std::string(200'000, '\n'),
                                          kChunked + "1;" + large,
                                          kChunked + "0\r\nA: " + large};
  for (const std::string& request : requests) {
    EXPECT_EQ(read_all(request, 4096), "431") << request.substr(0, 80);
  }
  EXPECT_EQ(read_all(kPost + "A: " + large.substr(0, 80'000) + "\r\n" + kBody, 4096), "POST / [x] keep;");
  std::string chunks = kChunked;
  for (int i = 0; i < 50'000; ++i) chunks += "1\r\nx\r\n";
  EXPECT_TRUE(read_all(chunks + "0\r\n\r\n", 4096).ends_with("x] keep;"));
}

TEST(HttpResponse, HasTheUsualReasonPhrase) {
  EXPECT_TRUE(http_response(400, "", false).starts_with("HTTP/1.1 400 Bad Request\r\n"));
}

}  // namespace
}  // namespace rollway::net
