#include "node/admin/pages.h"

#include <fmt/core.h>

#include "node/admin/event_metrics.h"
#include "node/admin/metrics.h"
#include "shared/base/text.h"

namespace rollway::admin {
namespace {

constexpr const char* kIndex = "/metrics\n/status\n/healthz\n/readyz\n";

// Neither a destination that is down nor one team's bad topology makes a node unready: every collector would
// then leave its load balancer at once.
AdminPage readiness(const status::Node& node) {
  if (node.stopping) return {503, "not ready: the node is stopping\n"};
  std::string reasons;
  for (const auto& [name, topology] : node.topologies) {
    if (topology.running != 0) return {200, "ready\n"};
    if (topology.state == status::State::kWithdrawn) continue;
    const std::string error = topology.error ? ": " + printable(*topology.error) : "";
    reasons += fmt::format("not ready: {} is {}{}\n", name, to_json(topology.state).text(), error);
  }
  if (!reasons.empty()) return {503, reasons};
  if (node.zookeeper && node.zookeeper->connected)
    return {200, "ready: the fleet assigns nothing to this node\n"};
  return {503, "not ready: no topology runs, and the fleet has not answered\n"};
}

}  // namespace

AdminPage admin_page(std::string_view target, const StatusGetter& node_status,
                     const MetricsGetter& event_metrics) {
  const std::string_view path = target.substr(0, target.find('?'));
  if (path == "/") return {200, kIndex};
  if (path == "/healthz") return {200, "ok\n"};
  if (path == "/readyz") return readiness(node_status());
  if (path == "/status") return {200, to_json(node_status()).pretty() + "\n", "application/json"};
  if (path != "/metrics") return {404, fmt::format("There is no such page. These exist:\n{}", kIndex)};
  return {200, format_metrics(node_status()) + format_event_metrics(event_metrics()),
          "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace rollway::admin
