#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/net/http/client_messages.h"
#include "node/runtime/node.h"
#include "shared/catalog/common/http.h"
#include "shared/net/tls_context.h"

namespace rollway::net {

// Work that is under way on the loop. Releasing it cancels the work, whose callback then never runs. The
// callback may release it.
using Pending = std::shared_ptr<void>;

// Adds credentials that depend on the request, or that must be fetched first.
class RequestSigner {
 public:
  using Done = std::function<void(HttpCall call, const std::optional<Error>& failure)>;

  virtual ~RequestSigner() = default;

  // Calls `done` once, perhaps from inside this call.
  virtual void sign(HttpCall call, Done done) = 0;
  // Sees the response to each request that it signed, so that it can renew what the server refuses.
  virtual void note_response(const HttpResponse& /*response*/) {}
  // What it has put into requests, and a server might quote.
  virtual std::vector<std::string> secrets() const { return {}; }
};

class ConnectionPool;

// An HTTP/1.1 client on the loop. It has one request at a time on each connection, and opens as many as it is
// given requests. Clients with equal `tls` and `proxy` share their idle connections, which close after a
// while.
//
// It neither follows redirects nor retries, except that a request goes again on a new connection if the
// server had closed the idle one. A copy is the same client.
class HttpClient {
 public:
  struct Settings {
    // Throws Error at the option at fault.
    static Settings of(const catalog::HttpClientOptions& options, const Permissions& permissions);
    // For what a message quotes from a successful response.
    std::string without_secrets(std::string text) const;

    std::shared_ptr<const TlsContext> tls;  // for https. Null trusts the system's authorities
    std::optional<Url> proxy;
    Millis timeout = 60s;  // without progress
    std::shared_ptr<RequestSigner> signer;
    // They are blotted out of a response that is not a success, whose body messages quote.
    std::vector<std::string> secrets;
  };

  // Either a response, whatever its status, or a failure, which names the server.
  using Done = std::function<void(HttpResponse response, const std::optional<Error>& failure)>;

  HttpClient(Node& node, Settings settings);

  // Calls `done` once, never from inside this call. The request may outlive the client.
  [[nodiscard]] Pending send(HttpCall call, Done done) const;
  const Settings& settings() const { return *settings_; }

 private:
  Node& node_;
  std::shared_ptr<const Settings> settings_;
  std::shared_ptr<ConnectionPool> pool_;
};

}  // namespace rollway::net
