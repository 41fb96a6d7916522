#pragma once

#include <memory>
#include <vector>

#include "node/net/http/client.h"
#include "node/runtime/dry_run.h"
#include "node/runtime/sink.h"
#include "node/sinks/requests/request_format.h"

namespace rollway::sinks::requests {

// All that a sink which sends batches of events over HTTP must say about itself.
struct Destination {
  // It takes the client's settings from the options. `headers` are those that the topology sets, whose values
  // are kept out of messages. Throws Error at the option at fault.
  Destination(Node& node, catalog::RequestOptions options, std::vector<Url> urls,
              std::shared_ptr<const RequestFormat> format, const net::HttpHeaders& headers = {});

  // The format's request with this body, which is compressed, and with the basic login.
  net::HttpCall call(const Url& url, std::string_view partition, net::HttpBody body) const;

  catalog::RequestOptions options;
  std::vector<Url> urls;  // equal servers, which take turns
  std::shared_ptr<const RequestFormat> format;
  net::HttpClient::Settings client;  // with a signer, bodies get their SHA-256
};

std::unique_ptr<Sink> make_sink(const SinkSetup& setup, Destination destination);

// How a rehearsal checks a destination without sending an event.
struct ProbeRule {
  std::function<net::HttpCall(const Destination& destination, const Url& url)> call;
  // The detail need not name the server.
  std::function<SinkDryRun::Probe(const net::HttpResponse& response)> judge;
};

// The probe asks each URL, and fails if all of them do.
std::unique_ptr<SinkDryRun> make_dry_run(Node& node, Destination destination, ProbeRule rule);

}  // namespace rollway::sinks::requests
