#include "node/admin/server.h"

#include "node/admin/pages.h"
#include "node/net/http/request_reader.h"
#include "node/net/transport/fleet_tls.h"
#include "node/net/transport/stream.h"
#include "shared/base/units.h"
#include "shared/log/log.h"
#include "shared/net/socket.h"

namespace rollway::admin {
namespace {

constexpr size_t kMaxClients = 32;
constexpr size_t kMaxRequestSize = 16 * kKiB;
constexpr Millis kClientTimeout = 10s;

Fd listen_on(const std::string& address) {
  try {
    return net::bind_socket(net::look_up(Address::parse(address)), net::Transport::kTcp);
  } catch (const Error& error) {
    throw Error("--admin: cannot listen on {}: {}", address, error.what());
  }
}

}  // namespace

class AdminServer::Client {
 public:
  Client(AdminServer& server, Fd socket) : server_(server), stream_(server.loop_, std::move(socket)) {
    deadline_.start(kClientTimeout, [this] { close(); });
    stream_.when_readable([this] { choose_transport(); });
  }

 private:
  void choose_transport() {
    const std::optional<bool> is_tls = stream_.starts_with_tls();
    if (!is_tls) return stream_.when_readable([this] { choose_transport(); });
    if (!*is_tls) return read();
    try {
      stream_.secure(server_.node_.resource<net::FleetTls>().admin(), "", server_.handshakes_,
                     [this](const std::optional<Error>& failure) { failure ? close() : read(); });
    } catch (const Error& error) {
      log::warning("--admin: cannot serve a tap: {}", error.what());
      close();
    }
  }

  void read() {
    try {
      std::string input;
      received_ += stream_.read(input, kMaxRequestSize - received_);
      std::string_view rest = input;
      if (reader_.read(rest) != net::HttpRequestReader::Progress::kNeedsMore)
        return answer(reader_.request());
      if (received_ == kMaxRequestSize) throw net::HttpError(431, "the request is too large");
      if (stream_.is_at_end()) return close();
      stream_.when_readable([this] { read(); });
    } catch (const net::HttpError& error) {
      finish(net::http_response(error.status, fmt::format("{}\n", error.what()), false));
    } catch (const Error&) {
      close();
    }
  }

  void answer(const net::HttpRequest& request) {
    if (request.method != "GET" && request.method != "HEAD") {
      return finish(
          net::http_response(405, "These pages can only be read.\n", false, "Allow: GET, HEAD\r\n"));
    }
    if (!TapEndpoint::handles(request))
      return send(admin_page(request.target, server_.node_status_, server_.event_metrics_));
    sample_ = server_.taps_.start(request, stream_.peer_certificate().get(),
                                  [this](const AdminPage& page) { send(page); });
  }

  void send(const AdminPage& page) {
    std::string response = net::http_response(page.status, page.body, false,
                                              "X-Content-Type-Options: nosniff\r\n", page.content_type);
    if (reader_.request().method == "HEAD") response.resize(response.size() - page.body.size());
    finish(std::move(response));
  }

  void finish(std::string response) {
    stream_.write(std::move(response));
    stream_.linger([this] { close(); });
  }

  void close() {
    server_.clients_.remove_if([self = this](const Client& client) { return &client == self; });
  }

  AdminServer& server_;
  net::Stream stream_;
  Timer deadline_{server_.loop_};
  net::HttpRequestReader reader_;
  size_t received_ = 0;
  std::shared_ptr<void> sample_;
};

AdminServer::AdminServer(Node& node, const std::string& address, StatusGetter node_status,
                         MetricsGetter event_metrics, TapEndpoint taps)
    : node_(node),
      loop_(node.loop),
      node_status_(std::move(node_status)),
      event_metrics_(std::move(event_metrics)),
      taps_(std::move(taps)),
      socket_(listen_on(address)) {
  log::info("serving metrics and status on http://{}/", net::local_endpoint(socket_).address().text());
  watch_.when_readable([this] { accept(); });
}

AdminServer::~AdminServer() = default;

// Accepts one connection in each turn of the loop, so that a burst neither blocks the loop nor evicts a
// client before its request is read.
void AdminServer::accept() {
  try {
    net::Endpoint peer;
    Fd socket = net::accept_socket(socket_, peer);
    if (!socket) return watch_.when_readable([this] { accept(); });
    // Idle connections must not keep a health check out.
    if (clients_.size() == kMaxClients) clients_.pop_front();
    clients_.emplace_back(*this, std::move(socket));
    retry_.start(0ms, [this] { accept(); });
  } catch (const Error& error) {
    log::warning("--admin: cannot accept a connection: {}", error.what());
    retry_.start(1s, [this] { accept(); });
  }
}

}  // namespace rollway::admin
