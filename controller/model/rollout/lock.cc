#include "controller/model/rollout/lock.h"

#include <unistd.h>

#include "controller/console/command.h"
#include "controller/console/output.h"
#include "shared/base/random.h"
#include "shared/base/units.h"
#include "shared/json/versioned.h"

namespace rollway::model {
namespace {

void remove_if_held(fleet::Store& store, const std::string& topology, const std::string& token) {
  const zookeeper::ZnodePtr lock = store.client.read(fleet::layout::lock(topology));
  if (fleet::readable_record(lock)["driver"].text() != token) return;
  store.client.commit({{zookeeper::Operation::Kind::kRemove, fleet::layout::lock(topology), lock->version}});
}

}  // namespace

TopologyLock::TopologyLock(fleet::Store& store, std::string topology, const std::string& target, Millis limit)
    : store_(store),
      topology_(std::move(topology)),
      token_(random_token(8)),
      record_(dump_versioned(Json::object({{"driver", token_},
                                           {"target", target},
                                           {"author", console::author()},
                                           {"pid", ::getpid()},
                                           {"time", epoch_millis()}}))) {
  for (const Instant start = now();;) {
    const uint64_t seen = store_.client.changes();
    if (try_take()) return;
    if (since(start) >= limit) throw refusal();
    store_.client.wait(seen, limit - since(start));
  }
}

void TopologyLock::keep() {
  if (!try_take()) throw refusal();
}

void TopologyLock::release() { remove_if_held(store_, topology_, token_); }

bool TopologyLock::try_take() {
  const zookeeper::ZnodePtr lock = store_.client.read(fleet::layout::lock(topology_));
  if (lock && lock->data != record_) return false;
  if (lock && lock->owner == store_.client.session()) return true;
  return store_.client.commit(store_.claim(fleet::layout::lock(topology_), lock, record_));
}

Error TopologyLock::refusal() {
  const Json holder = fleet::readable_record(store_.client.read(fleet::layout::lock(topology_)));
  if (holder.is_null())
    return Error("cannot lock {}: another command is at work on it; try again", topology_);
  return Error(
      "a rollout of {} is in progress: {} (process {}) began it {} ago; wait for it, or stop it with "
      "rollwayctl rollout {} --abort. A killed command lets go within {}",
      topology_, holder["author"].text(), holder["pid"].integer(), console::age_of(holder["time"].integer()),
      topology_, format_duration(console::kCommandSession));
}

void break_lock(fleet::Store& store, const std::string& topology, const fleet::Rollout& ended) {
  remove_if_held(store, topology, ended.driver);
}

bool is_driven(fleet::Store& store, const std::string& topology, const fleet::Rollout& rollout) {
  return fleet::readable_record(store.client.read(fleet::layout::lock(topology)))["driver"].text() ==
         rollout.driver;
}

}  // namespace rollway::model
