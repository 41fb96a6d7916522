#include "node/net/transport/name_lookup.h"

#include <mutex>
#include <thread>

namespace rollway::net {

// The way back to the loop, for a thread that may outlive it.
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

void NameLookup::resolve(const Address& address, Answer answer) {
  std::vector<Answer>& askers = waiting_[address.text()];
  askers.push_back(std::move(answer));
  if (askers.size() > 1) return;

  const Answer tell_all =
      lifetime_.guard([this, key = address.text()](const auto& endpoints, const auto& failure) {
        const auto entry = waiting_.extract(key);
        for (const Answer& asker : entry.mapped()) asker(endpoints, failure);
      });
  auto work = [address, tell_all, mailbox = mailbox_] {
    try {
      mailbox->post([tell_all, endpoints = look_up(address)] { tell_all(endpoints, ""); });
    } catch (const Error& error) {
      mailbox->post([tell_all, error] { tell_all({}, error.what()); });
    }
  };
  if (is_numeric(address)) return work();
  std::thread(std::move(work)).detach();
}

}  // namespace rollway::net
