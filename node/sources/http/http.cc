#include "node/net/server/listening_source.h"
#include "node/sources/common/post_protocol.h"
#include "node/sources/http/posted_events.h"

namespace rollway::sources::http {
namespace {

using catalog::sources::HttpOptions;

class HttpServer : public PostProtocol {
 public:
  explicit HttpServer(net::ConnectionHandle& connection)
      : PostProtocol(connection, connection.options<HttpOptions>().posts, "POST, PUT") {}

 private:
  const HttpOptions& options() const { return connection_.options<HttpOptions>(); }
  const catalog::PostOptions& post_options() const override { return options().posts; }

  void check_head(const net::HttpRequest& request) const override {
    if (request.method != "POST" && request.method != "PUT")
      throw net::HttpError(405, "send events with POST");
    http::check_head(request);
  }

  std::unique_ptr<Batch> read_events(net::HttpRequest request, size_t limit) const override {
    return read_posted_events(std::move(request), options().format, limit);
  }

  Content content(int status, std::string_view why) const override {
    return {"text/plain; charset=utf-8", status == 200 ? "" : fmt::format("{}\n", why)};
  }
};

}  // namespace

std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection) {
  return std::make_unique<HttpServer>(connection);
}

std::unique_ptr<Source> make(const SourceSetup& setup) {
  return std::make_unique<net::ListeningSource>(setup, setup.options<HttpOptions>(), make_protocol);
}

}  // namespace rollway::sources::http
