#include "node/sinks/requests/servers.h"

#include <algorithm>

#include "shared/base/error.h"

namespace rollway::sinks::requests {

Servers::Servers(const std::vector<Url>& urls, Millis max_backoff) {
  for (const Url& url : urls) servers_.push_back({url, Backoff(100ms, max_backoff)});
}

std::optional<size_t> Servers::choose() const {
  std::vector<Balancer::Member> members;
  const Instant at = now();
  for (const Server& server : servers_) {
    const bool is_ready = at >= server.paused_until && (!server.status.error || server.in_flight == 0);
    members.push_back({.is_ready = is_ready, .is_healthy = is_ready, .load = server.in_flight});
  }
  return balancer_.choose(members);
}

std::optional<Millis> Servers::next_pause_end() const {
  std::optional<Millis> first;
  for (const Server& server : servers_) {
    const Millis left = std::chrono::ceil<Millis>(server.paused_until - now());
    if (left > 0ms) first = std::min(left, first.value_or(left));
  }
  return first;
}

bool Servers::are_all_paused() const {
  return std::ranges::all_of(servers_, [](const Server& server) { return now() < server.paused_until; });
}

std::optional<std::string> Servers::trouble() const {
  if (!std::ranges::all_of(servers_, [](const Server& server) { return server.status.error.has_value(); }))
    return std::nullopt;
  if (servers_.size() == 1) return servers_.front().status.error;
  // The first, so that the text does not change with each attempt.
  return fmt::format("all {} hosts fail; {}", servers_.size(), *servers_.front().status.error);
}

void Servers::note_sent(size_t server, size_t bytes) {
  balancer_.note_sent(server);
  ++servers_[server].in_flight;
  servers_[server].status.bytes_sent += bytes;
}

void Servers::note_success(size_t index) {
  Server& server = servers_[index];
  server.backoff.reset();
  server.status.connected = true;
  server.status.error.reset();
  server.status.last_ack = epoch_millis();
}

void Servers::pause(size_t index, Instant sent_at, std::optional<std::string> failure,
                    std::optional<Millis> retry_after) {
  Server& server = servers_[index];
  server.status.connected = !failure;
  server.status.error = std::move(failure);
  Millis delay = retry_after.value_or(0ms);
  if (sent_at >= server.paused_at) {
    server.paused_at = now();
    delay = std::max(delay, server.backoff.next());
  }
  server.paused_until = std::max(server.paused_until, now() + delay);
}

void Servers::report(status::Sink& status) const {
  for (const Server& server : servers_) status.hosts.emplace_back(server.url.address.text(), server.status);
}

}  // namespace rollway::sinks::requests
