#include "node/sources/http/http.h"

#include <optional>

#include "node/net/server/listening_source.h"
#include "node/sources/http/posted_events.h"
#include "shared/base/hash.h"
#include "shared/base/text.h"

namespace rollway::sources::http {
namespace {

using Progress = net::HttpRequestReader::Progress;

std::string refusal(int status, std::string_view why, bool keeps_alive = false) {
  std::string_view headers;
  if (status == 401) headers = "WWW-Authenticate: Bearer\r\n";
  if (status == 405) headers = "Allow: POST, PUT\r\n";
  if (status == 503) headers = "Retry-After: 1\r\n";
  return net::http_response(status, fmt::format("{}\n", why), keeps_alive, headers);
}

bool bears(const net::HttpRequest& request, std::string_view token) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view given = request.header("authorization");
  // Comparing digests takes no longer for a guess that is nearly right.
  return lower(given).starts_with(kScheme) &&
         sha256(trim(given.substr(kScheme.size()))) == sha256(trim(token));
}

class HttpServer : public net::ServerProtocol {
 public:
  explicit HttpServer(net::Peer& peer) : peer_(peer), timeout_(peer.options()["timeout"].millis()) {}

  bool consume(std::string_view& input) override {
    timeout_ = peer_.options()["timeout"].millis();
    if (!reader_) reader_.emplace();
    try {
      const Progress progress = reader_->read(input);
      if (reader_->request().body.size() > limit()) throw body_too_large(limit());
      if (progress == Progress::kHasHead) admit(reader_->request());
      if (progress == Progress::kIsWhole) serve();
    } catch (const net::HttpError& error) {
      // Where the next request would start is not known, or not worth reading to.
      peer_.emit(nullptr, refusal(error.status, error.what()));
      peer_.hang_up();
    }
    return !input.empty();
  }

  size_t footprint() const override { return reader_ ? reader_->footprint() : 0; }
  Millis max_wait() const override { return timeout_; }

  std::string timeout_response() const override {
    return refusal(
        503, fmt::format("the events were not safe within {}; send them again", format_duration(timeout_)));
  }

  std::string close_message(std::string_view reason) const override {
    return reader_ ? refusal(503, reason) : "";
  }

 private:
  size_t limit() const { return peer_.options()["max_size"].integer(); }

  void admit(const net::HttpRequest& request) {
    const Json& token = peer_.options()["token"];
    if (!token.is_null() && !bears(request, token.text())) {
      throw net::HttpError(401, "the token is missing or wrong; send Authorization: Bearer TOKEN");
    }
    if (request.method != "POST" && request.method != "PUT")
      throw net::HttpError(405, "send events with POST");
    check_head(request);
    if (request.declared_size > limit()) throw body_too_large(limit());
    if (lower(request.header("expect")) == "100-continue")
      peer_.emit(nullptr, "HTTP/1.1 100 Continue\r\n\r\n");
  }

  void serve() {
    net::HttpRequest request = std::move(reader_->request());
    reader_.reset();
    const bool keeps_alive = request.keeps_alive;
    try {
      peer_.emit(read_posted_events(std::move(request), peer_.options()["format"].text(), limit()),
                 net::http_response(200, "", keeps_alive));
    } catch (const net::HttpError& error) {
      peer_.emit(nullptr, refusal(error.status, error.what(), keeps_alive));
    } catch (const Error& error) {
      peer_.emit(nullptr, refusal(400, error.what(), keeps_alive));
    }
    if (!keeps_alive) peer_.hang_up();
  }

  net::Peer& peer_;
  Millis timeout_;
  std::optional<net::HttpRequestReader> reader_;  // during a request
};

}  // namespace

std::unique_ptr<net::ServerProtocol> make_protocol(net::Peer& peer) {
  return std::make_unique<HttpServer>(peer);
}

std::unique_ptr<Source> make(const SourceSetup& setup) {
  return std::make_unique<net::ListeningSource>(setup, make_protocol);
}

}  // namespace rollway::sources::http
