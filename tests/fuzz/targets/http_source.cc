// A client's requests, through the http source.

#include "node/net/server/server_protocol.h"
#include "shared/catalog/sources/http.h"
#include "shared/compression/zlib_stream.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace sources::http {
std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection);
}
namespace {

std::string post(std::string_view headers, std::string_view body) {
  return fmt::format("POST / HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n{}", headers, body.size(), body);
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  return {
      post("Expect: 100-continue\r\n", R"([{"headers": {"a": "b"}, "body": "c"}])") +
          post("", "{}\n{\"a\": [1]}"),
      post("Content-Encoding: deflate\r\nContent-Type: text/plain; charset=latin1\r\n",
           compression::Deflater(1).finish("caf\xE9")),
      "PUT /x HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n2\r\na\n\r\n0\r\nA: "
      "b\r\n\r\n",
  };
}

void fuzz(std::string_view input) {
  static const std::any kOptions =
      options_of<catalog::sources::HttpOptions>(R"({"max_size": 65536, "format": "auto", "timeout": 1000})");
  const std::string answers = FuzzedClient::converse(sources::http::make_protocol, kOptions, input);
  if (answers.find("HTTP/1.1 4") != std::string::npos) throw Error(answers);
}

}  // namespace rollway
