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
      saved_(state_store.load(kRecord)["topologies"]),
      reconnect_grace_(node.loop),
      refresh_(node.loop) {
  node_.resource<Discovery>().follow = std::bind_front(&Directory::follow, this);
}

Directory::~Directory() { node_.resource<Discovery>().follow = nullptr; }

std::shared_ptr<void> Directory::follow(const std::string& topology, const std::string& source,
                                        Discovery::Listener listener) {
  auto subscription = std::make_shared<Subscription>(Subscription{topology, source, std::move(listener)});
  subscriptions_.push_back(subscription);
  refresh_.start(0ms, [this] { refresh(); });
  return subscription;
}

void Directory::update(const View& view) {
  if (const int64_t old = std::exchange(session_, view.session); old != 0 && old != session_) {
    reconnect_grace_.start(node_.settings.session_timeout + 5s, [this] { refresh(); });
  }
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
    const std::vector<std::string> known = saved_[subscription->topology][subscription->source].texts();
    std::set<std::string> found = live_[subscription->topology][subscription->source];
    if (found.empty() || reconnect_grace_.is_pending()) found.insert(known.begin(), known.end());
    const std::vector addresses(found.begin(), found.end());
    if (addresses != known) {
      saved_.at(subscription->topology).set(subscription->source, addresses);
      has_changed = true;
    }
    if (std::exchange(subscription->told, addresses) != addresses) subscription->listener(addresses);
  }
  if (has_changed) state_store_.save(kRecord, Json::object({{"topologies", saved_}}));
  if (std::exchange(followed_, followed) != followed) zookeeper_.follow(followed);
}

Json advertised_listeners(const Json& status, const std::string& advertise, const std::string& host_name) {
  Json listeners;
  for (const JsonMember& topology : status["topologies"].members()) {
    for (const JsonMember& source : topology.value["sources"].members()) {
      if (!source.value["listen"].is_text()) continue;
      try {
        Address address = Address::parse(source.value["listen"].text());
        if (address.is_wildcard() || !advertise.empty())
          address.host = advertise.empty() ? host_name : advertise;
        listeners.at(topology.key).set(source.key, address.text());
      } catch (const Error&) {
        // What is not host:port cannot be connected to.
        continue;
      }
    }
  }
  return listeners;
}

}  // namespace rollway::fleet
