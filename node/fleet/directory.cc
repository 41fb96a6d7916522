#include "node/fleet/directory.h"

#include "shared/base/address.h"

namespace rollway::fleet {
namespace {

constexpr const char* kRecord = "listeners";

}  // namespace

Directory::Directory(Node& node, ZooKeeperThread& zookeeper, storage::StateStore& state_store)
    : node_(node),
      zookeeper_(zookeeper),
      state_store_(state_store),
      saved_(from_json<SavedAddresses>(state_store.load(kRecord))),
      reconnect_grace_(node.loop),
      refresh_(node.loop, [this] { refresh(); }) {
  node_.resource<Discovery>().follow = std::bind_front(&Directory::follow, this);
}

Directory::~Directory() { node_.resource<Discovery>().follow = nullptr; }

std::shared_ptr<void> Directory::follow(const std::string& topology, const std::string& source,
                                        Discovery::Listener listener) {
  auto subscription = std::make_shared<Subscription>(Subscription{topology, source, std::move(listener)});
  subscriptions_.push_back(subscription);
  refresh_.schedule();
  return subscription;
}

void Directory::update(const View& view) {
  if (const int64_t old = std::exchange(session_, view.session); old != 0 && old != session_)
    reconnect_grace_.start(node_.settings.session_timeout + 5s, [this] { refresh(); });
  live_ = view.listeners;
  refresh();
}

void Directory::refresh() {
  std::erase_if(subscriptions_, [](const auto& subscription) { return subscription.expired(); });
  std::set<std::string> followed;
  bool has_changed = false;
  // A listener may subscribe or unsubscribe.
  for (const std::weak_ptr<Subscription>& weak : std::vector(subscriptions_)) {
    const std::shared_ptr<Subscription> subscription = weak.lock();
    if (!subscription) continue;
    followed.insert(subscription->topology);
    std::vector<std::string>& known = saved_.topologies[subscription->topology][subscription->source];
    std::set<std::string> found = live_[subscription->topology][subscription->source];
    if (found.empty() || reconnect_grace_.is_pending()) found.insert(known.begin(), known.end());
    const std::vector addresses(found.begin(), found.end());
    has_changed |= std::exchange(known, addresses) != addresses;
    if (std::exchange(subscription->addresses, addresses) != addresses) subscription->listener(addresses);
  }
  if (has_changed) state_store_.save(kRecord, to_json(saved_));
  if (std::exchange(followed_, followed) != followed) zookeeper_.follow(followed);
}

status::ByName<Listeners> advertised_listeners(const status::Node& status, const std::string& advertise,
                                               const std::string& host_name) {
  status::ByName<Listeners> listeners;
  for (const auto& [topology_name, topology] : status.topologies) {
    for (const auto& [name, source] : topology.sources) {
      if (!source.listen) continue;
      try {
        Address address = Address::parse(*source.listen);
        if (address.is_wildcard()) address.host = host_name;
        if (!advertise.empty()) address.host = advertise;
        listeners[topology_name].sources[name] = address.text();
      } catch (const Error&) {
        continue;  // status hides an address that came from a secret
      }
    }
  }
  return listeners;
}

}  // namespace rollway::fleet
