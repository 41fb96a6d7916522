#include "node/net/client/client_sink.h"

#include <algorithm>
#include <map>

#include "node/net/client/host_pool.h"
#include "node/runtime/discovery.h"

namespace rollway::net {
namespace {

// The senders that some version of a sink still uses, by route.
class Senders : public Resource {
 public:
  explicit Senders(Node& node) : node_(node) {}

  std::shared_ptr<HostPool> share(const std::string& route) {
    std::erase_if(senders_, [](const auto& entry) { return entry.second.expired(); });
    if (const auto known = senders_.find(route); known != senders_.end()) return known->second.lock();
    auto sender = std::make_shared<HostPool>(node_);
    senders_[route] = sender;
    return sender;
  }

 private:
  Node& node_;
  std::map<std::string, std::weak_ptr<HostPool>> senders_;
};

ClientSettings read_settings(const SinkSetup& setup, ClientProtocolFactory make_protocol) {
  const Json& options = setup.normalised;
  if (options.has("discover") && !setup.node.resource<Discovery>().follow) {
    throw Error(R"(this node runs without ZooKeeper; start it with --zookeeper, or list "hosts")")
        .at("discover");
  }
  return {.label = fmt::format("{}: sinks.{}", setup.topology, setup.name),
          .options = options,
          .tls = TlsContext::load(options["tls"], TlsContext::Role::kClient, setup.node.permissions),
          .make_protocol = std::move(make_protocol),
          .window = static_cast<size_t>(std::max<int64_t>(options["window"].integer(), 1)),
          .timeout = options["timeout"].millis(),
          .patience = options["patience"].millis(),
          .max_backoff = options["max_backoff"].millis()};
}

class ClientSink : public Sink {
 public:
  ClientSink(const SinkSetup& setup, ClientProtocolFactory make_protocol)
      : port_(setup.port),
        settings_(read_settings(setup, std::move(make_protocol))),
        route_(fmt::format("{}/{}/{}/{}", setup.normalised["type"].text(), setup.topology, setup.name,
                           setup.normalised["channel"].text())),
        sender_(setup.node.resource<Senders>().share(route_)) {}

  ~ClientSink() override { sender_->detach(port_); }

  void start() override { sender_->attach(port_, std::move(settings_)); }
  bool is_ready() const override { return sender_->is_ready(); }
  void send(Delivery delivery) override { sender_->send(port_, std::move(delivery)); }
  void recall() override { sender_->recall(port_); }
  std::optional<std::string> queue_key() const override { return route_; }
  void report(status::Sink& status) const override { sender_->report(status); }

 private:
  SinkPort& port_;
  ClientSettings settings_;
  std::string route_;
  std::shared_ptr<HostPool> sender_;
};

}  // namespace

std::unique_ptr<Sink> make_client_sink(const SinkSetup& setup, ClientProtocolFactory make_protocol) {
  return std::make_unique<ClientSink>(setup, std::move(make_protocol));
}

}  // namespace rollway::net
