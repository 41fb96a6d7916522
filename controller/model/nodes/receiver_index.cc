#include "controller/model/nodes/receiver_index.h"

#include <optional>
#include <set>

#include "shared/base/address.h"
#include "shared/base/text.h"

namespace rollway::model {
namespace {

// Status hides an address that came from a secret.
std::optional<Address> try_parse(const std::string& text) {
  try {
    return Address::parse(lower(text));
  } catch (const Error&) {
    return {};
  }
}

std::string without_domain(const std::string& host) {
  return is_ip_address(host) ? host : host.substr(0, host.find('.'));
}

// Loopback means something else on each machine. An offline node's is not known.
std::string loopback_of(const fleet::Profile& profile) { return "loopback of " + profile.host; }

}  // namespace

ReceiverIndex::ReceiverIndex(const Nodes& nodes) {
  for (const auto& [id, node] : nodes) {
    for (const auto& [topology_name, topology] : node.status.topologies) {
      for (const auto& [name, source] : topology.sources) {
        if (source.listen) add(node, {id, topology_name, name}, *source.listen);
      }
    }
  }
}

void ReceiverIndex::add(const NodeReport& node, const SourceOnNode& receiver, const std::string& listen) {
  const std::optional<Address> address = try_parse(listen);
  if (!address) return;
  std::set<std::string> hosts;
  if (address->is_loopback() || address->is_wildcard()) hosts.insert(loopback_of(node.profile));
  if (!address->is_loopback()) {
    for (const std::string& host :
         {address->host, receiver.node, node.profile.host, node.profile.advertise}) {
      hosts.insert({lower(host), without_domain(lower(host))});
    }
  }
  for (const std::string& host : hosts) {
    const auto [entry, is_new] = (node.live ? live_ : offline_).try_emplace({host, address->port}, receiver);
    if (!is_new && entry->second.node != receiver.node) entry->second = {};
  }
}

const SourceOnNode* ReceiverIndex::find(const NodeReport& sender, const std::string& text) const {
  const std::optional<Address> address = try_parse(text);
  if (!address) return nullptr;
  std::vector hosts{address->host, without_domain(address->host)};
  if (address->is_loopback()) hosts = {loopback_of(sender.profile), loopback_of({})};
  for (const std::string& host : hosts) {
    for (const auto* receivers : {&live_, &offline_}) {
      const auto found = receivers->find({host, address->port});
      if (found != receivers->end()) return found->second.node.empty() ? nullptr : &found->second;
    }
  }
  return nullptr;
}

}  // namespace rollway::model
