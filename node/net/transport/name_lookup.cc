#include "node/net/transport/name_lookup.h"

#include <mutex>
#include <thread>

namespace rollway::net {

// Posts to the loop from a thread that may outlive it.
struct NameLookup::Mailbox {
  void post(Callback callback) {
    const std::lock_guard lock(mutex);
    if (loop != nullptr) loop->post(std::move(callback));
  }

  std::mutex mutex;
  Loop* loop = nullptr;
};

NameLookup::NameLookup(Node& node) : mailbox_(std::make_shared<Mailbox>()) { mailbox_->loop = &node.loop; }

NameLookup::~NameLookup() {
  const std::lock_guard lock(mailbox_->mutex);
  mailbox_->loop = nullptr;
}

void NameLookup::resolve(const Address& address, Done done) {
  std::vector<Done>& callbacks = waiting_[address.text()];
  callbacks.push_back(std::move(done));
  if (callbacks.size() > 1) return;

  const Done complete =
      lifetime_.guard([this, key = address.text()](const auto& endpoints, const auto& failure) {
        const auto entry = waiting_.extract(key);
        for (const Done& callback : entry.mapped()) callback(endpoints, failure);
      });
  auto work = [address, complete, mailbox = mailbox_] {
    try {
      mailbox->post([complete, endpoints = look_up(address)] { complete(endpoints, std::nullopt); });
    } catch (const Error& error) {
      mailbox->post([complete, error] { complete({}, error); });
    }
  };
  if (is_ip_address(address.host)) return work();
  std::thread(std::move(work)).detach();
}

}  // namespace rollway::net
