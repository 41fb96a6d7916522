#include "node/net/client/host_pool.h"

#include <algorithm>

#include "node/runtime/discovery.h"
#include "shared/base/hash.h"
#include "shared/base/text.h"
#include "shared/log/log.h"

namespace rollway::net {
namespace {

constexpr Millis kTick = 250ms;
constexpr Millis kGrace = 5s;
constexpr size_t kMaxHostsNamed = 3;

// Whether a connection made for one can serve the other.
bool speak_alike(const ClientSettings& a, const ClientSettings& b) {
  for (const char* option : {"compression", "codec", "batch_size"}) {
    if (a.options[option] != b.options[option]) return false;
  }
  return a.tls && b.tls ? a.tls->fingerprint() == b.tls->fingerprint() : a.tls == b.tls;
}

}  // namespace

void HostPool::attach(SinkPort& port, ClientSettings settings) {
  ports_.push_back(&port);
  const ClientSettings old = std::exchange(settings_, std::move(settings));
  const Json& options = settings_.options;
  if (!speak_alike(old, settings_)) {
    for (const Host& host : hosts_) host.connection->renew();
  }
  if (!options.has("discover")) {
    subscription_.reset();
    found_nobody_ = false;
    std::vector<std::string> addresses = options["hosts"].texts();
    if (options["shuffle"].flag()) std::ranges::shuffle(addresses, std::mt19937(shuffle_seed_));
    set_hosts(addresses);
  } else if (options["discover"] != old.options["discover"]) {
    set_hosts({});
    follow(options["discover"]);
  }
  tell_soon();
}

void HostPool::detach(SinkPort& port) {
  std::erase(ports_, &port);
  recall(port);
}

bool HostPool::is_attached(SinkPort* port) const { return std::ranges::find(ports_, port) != ports_.end(); }

void HostPool::follow(const Json& discover) {
  const auto on_list = [this](std::vector<std::string> addresses) {
    found_nobody_ = addresses.empty();
    tell_soon();
    // Nodes that have only lost their ZooKeeper session still take events.
    if (found_nobody_) return;
    // Each node prefers another, so that a fleet that does not balance still spreads.
    std::ranges::sort(addresses, {}, [seed = checksum(node_.settings.id)](const std::string& address) {
      return checksum(address, seed);
    });
    set_hosts(addresses);
  };
  subscription_ =
      node_.resource<Discovery>().follow(discover["topology"].text(), discover["source"].text(), on_list);
}

void HostPool::set_hosts(const std::vector<std::string>& addresses) {
  std::vector<Host> old = std::exchange(hosts_, {});
  for (const std::string& text : addresses) {
    Address address;
    try {
      address = Address::parse(text);
    } catch (const Error& error) {
      log::warning("{}: a discovered node is left out: {}", settings_.label, error.what());
      continue;
    }
    const auto is_it = [&](const Host& host) {
      return host.connection && host.connection->address() == address;
    };
    if (std::ranges::any_of(hosts_, is_it)) continue;
    const auto known = std::ranges::find_if(old, is_it);
    hosts_.push_back({known != old.end() ? std::move(known->connection)
                                         : std::make_unique<HostConnection>(node_, address, settings_,
                                                                            [this] { tell_soon(); })});
  }
  for (Host& host : old) {
    if (host.connection)
      hosts_.push_back({std::move(host.connection), host.leaves_at.value_or(now() + kGrace)});
  }
  tick();
}

HostConnection* HostPool::choose() const {
  const bool balances = settings_.options["balance"].flag();
  HostConnection* best = nullptr;
  for (size_t i = 0; i < hosts_.size(); ++i) {
    const Host& host = hosts_[balances ? (turn_ + i) % hosts_.size() : i];
    HostConnection* connection = host.connection.get();
    if (host.leaves_at || !connection->is_open()) continue;
    if (balances) {
      if (connection->is_ready() && (best == nullptr || connection->load() < best->load())) best = connection;
    } else if (connection->load() > 0) {
      // To keep the order, it moves to another host only between batches.
      best = connection;
      break;
    } else if (best == nullptr || (best->is_suspect() && !connection->is_suspect())) {
      best = connection;
    }
  }
  return best != nullptr && best->is_ready() ? best : nullptr;
}

void HostPool::send(SinkPort& port, Delivery delivery) {
  HostConnection* connection = choose();
  ROLLWAY_CHECK(connection != nullptr);
  turn_ = std::ranges::find(hosts_, connection, [](const Host& host) { return host.connection.get(); }) -
          hosts_.begin() + 1;
  connection->send(port, std::move(delivery));
  if (hosts_.size() > 1 && !ticker_.is_pending()) ticker_.start(kTick, [this] { tick(); });
}

void HostPool::recall(SinkPort& port) {
  for (const Host& host : hosts_) {
    if (host.connection->carries_for(&port))
      host.connection->fail("its batches were taken back, unacknowledged");
  }
}

// Takes batches away from hosts that have left, and from blocked ones while another could have them.
void HostPool::tick() {
  const Millis patience = settings_.patience;
  const bool has_spare = std::ranges::any_of(hosts_, [patience](const Host& host) {
    const HostConnection& connection = *host.connection;
    return !host.leaves_at && connection.is_open() && !connection.is_suspect() &&
           connection.stalled_for() < patience / 2;
  });
  for (const Host& host : hosts_) {
    HostConnection& connection = *host.connection;
    if (connection.load() == 0) continue;
    if (host.leaves_at && now() > *host.leaves_at) connection.fail("it is no longer listed");
    if (has_spare && connection.stalled_for() > patience) {
      connection.fail(fmt::format("it acknowledged nothing for {}", format_duration(patience)));
    }
    if (!ticker_.is_pending()) ticker_.start(kTick, [this] { tick(); });
  }
}

void HostPool::tell_soon() {
  if (std::exchange(will_tell_, true)) return;
  node_.loop.post([weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->tell_ports();
  });
}

void HostPool::tell_ports() {
  will_tell_ = false;
  std::vector<std::shared_ptr<Shipment>> finished;
  for (const Host& host : hosts_)
    std::ranges::move(host.connection->take_finished(), std::back_inserter(finished));
  std::erase_if(hosts_, [](const Host& host) { return host.leaves_at && host.connection->load() == 0; });
  log_hosts();

  const std::vector<SinkPort*> ports = ports_;
  for (SinkPort* port : ports) {
    if (is_attached(port))
      port->set_trouble(trouble().empty() ? std::nullopt : std::optional(Error(trouble())));
  }
  for (const auto& shipment : finished) {
    if (!is_attached(shipment->port)) continue;
    BatchPtr unsent;
    if (shipment->unsent.size() == shipment->delivery.batch->events.size() && !shipment->unsent.empty()) {
      unsent = shipment->delivery.batch;
    } else if (!shipment->unsent.empty()) {
      unsent = Batch::part_of(shipment->delivery.batch, std::move(shipment->unsent));
    }
    shipment->port->settle(shipment->delivery.id, std::move(unsent), std::move(shipment->rejections));
  }
  for (SinkPort* port : ports) {
    if (is_attached(port)) port->wake();
  }
}

// The failure of a lone host is the sink's trouble, which the graph logs.
void HostPool::log_hosts() {
  if (hosts_.size() < 2) return;
  for (Host& host : hosts_) {
    const std::string& failure = host.connection->failure();
    if (failure == std::exchange(host.logged_failure, failure)) continue;
    if (failure.empty()) {
      log::info("{}: {} works again", settings_.label, host.connection->address().text());
    } else {
      log::warning("{}: {}: {}", settings_.label, host.connection->address().text(), failure);
    }
  }
}

std::string HostPool::trouble() const {
  std::vector<std::string> reasons;
  if (found_nobody_) {
    const Json& discover = settings_.options["discover"];
    reasons.push_back(fmt::format("no live node runs source {} of topology {}",
                                  quote(discover["source"].text()), quote(discover["topology"].text())));
  }
  for (const Host& host : hosts_) {
    if (host.leaves_at) continue;
    if (host.connection->failure().empty()) return "";
    if (reasons.size() < kMaxHostsNamed) {
      reasons.push_back(host.connection->address().text() + ": " + host.connection->failure());
    }
  }
  return join(reasons, "; ");
}

void HostPool::report(status::Sink& status) const {
  for (const Host& host : hosts_)
    status.hosts.emplace_back(host.connection->address().text(), host.connection->status());
  if (settings_.tls) settings_.tls->report(status);
}

}  // namespace rollway::net
