#pragma once

#include <optional>
#include <string>
#include <vector>

#include "node/runtime/balancer.h"
#include "shared/base/backoff.h"
#include "shared/base/url.h"
#include "shared/status/status.h"

namespace rollway::sinks::requests {

// The URLs of one sink: which of them gets the next request, and how long one that is busy or has failed is
// left alone. It does no I/O.
class Servers {
 public:
  Servers(const std::vector<Url>& urls, Millis max_backoff);

  const Url& url(size_t server) const { return servers_[server].url; }
  // One that can take a request now. One that has failed gets one request at a time, until it answers again.
  std::optional<size_t> choose() const;
  // How long until the first pause ends. Nullopt if none is paused.
  std::optional<Millis> next_pause_end() const;
  bool are_all_paused() const;
  // The latest failure, if every server has one.
  std::optional<std::string> trouble() const;

  void note_sent(size_t server, size_t bytes);
  // The request has ended in any way, or was cancelled.
  void note_ended(size_t server) { --servers_[server].in_flight; }
  // It took the request, whatever it made of the events.
  void note_success(size_t server);
  // Without `failure` the server is only busy. Requests that were in flight together count once.
  void pause(size_t server, Instant sent_at, std::optional<std::string> failure,
             std::optional<Millis> retry_after);

  void report(status::Sink& status) const;

 private:
  struct Server {
    Url url;
    Backoff backoff;
    size_t in_flight = 0;
    Instant paused_at;
    Instant paused_until;
    status::Host status;
  };

  std::vector<Server> servers_;
  Balancer balancer_{Balancer::Strategy::kLeastLoaded};
};

}  // namespace rollway::sinks::requests
