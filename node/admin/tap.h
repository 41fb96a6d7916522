#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "node/admin/pages.h"
#include "node/net/http/request_reader.h"
#include "node/pipeline/engine.h"
#include "shared/net/tls_session.h"

namespace rollway::admin {

// GET /tap?topology=T&point=P&events=N&wait_ms=M, over TLS. The client presents an operator's key, or sends
// "Authorization: Proof P", where P is from fleet::tap_proof().
//
// It copies the next N events that pass the point, and answers once it has them or M has passed:
// {"events": [{"body", "fields", "received", "cut"}], "full"}. Events, bytes, time and the number of taps are
// all bounded, and the data path never waits for the client.
//
// With &spread=K it waits all of M, and gives a random sample of up to K of the events that passed. Each has
// a "weight": how many events it stands for. The answer also has "seen", "ms" and the formats of the "sinks".
// Older nodes ignore the parameter.
//
// GET /rehearsal?id=ID, likewise, gives a rehearsal's examples.
class TapEndpoint {
 public:
  using Reply = std::function<void(const AdminPage& page)>;

  // `token` may be "".
  TapEndpoint(Node& node, pipeline::Engine& engine, std::string token);

  static bool handles(const net::HttpRequest& request);
  // Replies at once, or later unless the result is destroyed first. `client` is null without TLS.
  // Throws HttpError.
  std::shared_ptr<void> start(const net::HttpRequest& request, const net::PeerCertificate* client,
                              Reply reply);

 private:
  class Sample;
  void authorise(const net::HttpRequest& request, const net::PeerCertificate* client) const;
  AdminPage examples(const net::HttpRequest& request) const;

  Node& node_;
  pipeline::Engine& engine_;
  const std::string token_;
  std::vector<std::weak_ptr<Sample>> samples_;
};

}  // namespace rollway::admin
