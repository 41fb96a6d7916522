#include "controller/model/plan/relay_graph.h"

#include <algorithm>

#include "controller/model/plan/compatibility.h"

namespace rollway::model {
namespace {

std::optional<Address> address_of(const Json& written, const fleet::Identity& node) {
  const std::string text = resolve_for_node(written.text(), node);
  try {
    return text.find(kUnknown) == std::string::npos ? std::optional(Address::parse(text)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_relay(const Json& options) { return options["type"].text() == "relay"; }

// A host that is no node's name may be an alias or a balancer, and then the port alone must do.
bool accepts(const Receiver& receiver, const Address& address, bool is_known_host) {
  if (!receiver.address) return true;
  return receiver.address->port == address.port &&
         (!is_known_host || receiver.node->host_names.contains(address.host));
}

void add_links(RelayGraph& graph, const RelayLink& blank, const std::set<std::string>& known_hosts) {
  const auto add = [&](std::string destination, const std::function<bool(const Receiver&)>& reaches) {
    RelayLink& link = graph.links.emplace_back(blank);
    link.destination = std::move(destination);
    for (const Receiver& receiver : graph.receivers) {
      if (is_relay(*receiver.options) && reaches(receiver)) link.receivers.push_back(&receiver);
    }
  };
  const fleet::Identity& node = blank.node->identity;
  if (const Json& discover = (*blank.options)["discover"]; !discover.is_null()) {
    const std::string topology = resolve_for_node(discover["topology"].text(), node);
    const std::string source = resolve_for_node(discover["source"].text(), node);
    add(fmt::format("the source {} of {}", source, topology),
        [&](const Receiver& receiver) { return receiver.topology == topology && receiver.source == source; });
  }
  for (const Json& host : (*blank.options)["hosts"].items()) {
    const std::optional<Address> address = address_of(host, node);
    if (!address) continue;
    add(address->text(), [&](const Receiver& receiver) {
      return accepts(receiver, *address, known_hosts.contains(address->host));
    });
  }
}

// The destinations in `sender` that `receiver` serves.
std::set<std::string> served_destinations(const DocumentPtr& sender, const DocumentPtr& receiver) {
  std::set<std::string> destinations;
  if (!sender || !receiver) return destinations;
  const Placement placement{
      {"", {{}, {}, {{sender->topology.name, sender}, {receiver->topology.name, receiver}}}}};
  const RelayGraph graph(placement);
  for (const RelayLink& link : graph.links) {
    for (const Receiver* const end : link.receivers) {
      if (link.topology == sender->topology.name && end->topology == receiver->topology.name) {
        destinations.insert(link.destination);
      }
    }
  }
  return destinations;
}

struct Step {
  DocumentPtr current;
  DocumentPtr next;
};

// Whether the sender must move first: the receiver drops something that it uses, and has all that it will
// use.
bool must_leave_first(const Step& sender, const Step& receiver) {
  return served_destinations(sender.current, receiver.current) !=
             served_destinations(sender.current, receiver.next) &&
         served_destinations(sender.next, receiver.current) ==
             served_destinations(sender.next, receiver.next);
}

bool goes_before(const Step& a, const Step& b) {
  return must_leave_first(a, b) || (!served_destinations(b.next, a.next).empty() && !must_leave_first(b, a));
}

}  // namespace

RelayGraph::RelayGraph(const Placement& placement) {
  std::set<std::string> known_hosts;
  for (const auto& [id, node] : placement) {
    known_hosts.insert(node.host_names.begin(), node.host_names.end());
    for (const auto& [topology, document] : node.topologies) {
      for (const auto& [source, options] : document->topology.sources) {
        if (!options.has("listen")) continue;
        receivers.push_back(
            {&node, topology, source, &options, address_of(options["listen"], node.identity)});
      }
    }
  }
  for (const auto& [id, node] : placement) {
    for (const auto& [topology, document] : node.topologies) {
      for (const auto& [sink, options] : document->topology.sinks) {
        if (is_relay(options)) add_links(*this, {&node, topology, sink, &options}, known_hosts);
      }
    }
  }
}

std::vector<size_t> rollout_order(const std::vector<Document>& next,
                                  const std::vector<DocumentPtr>& current) {
  std::vector<Step> steps;
  std::vector<size_t> waiting;
  for (size_t i = 0; i < next.size(); ++i) {
    steps.push_back({current[i], std::make_shared<Document>(next[i])});
    waiting.push_back(i);
  }
  std::vector<size_t> order;
  while (!waiting.empty()) {
    auto chosen = std::find_if(waiting.begin(), waiting.end(), [&](size_t i) {
      return std::none_of(waiting.begin(), waiting.end(),
                          [&](size_t other) { return other != i && goes_before(steps[other], steps[i]); });
    });
    // In a cycle no order is better than the given one.
    if (chosen == waiting.end()) chosen = waiting.begin();
    order.push_back(*chosen);
    waiting.erase(chosen);
  }
  return order;
}

}  // namespace rollway::model
