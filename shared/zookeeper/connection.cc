#include "shared/zookeeper/connection.h"

#include <algorithm>

#include "shared/base/address.h"
#include "shared/base/random.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::zookeeper {

ClientOptions parse_ensemble(std::string_view text) {
  const size_t slash = std::min(text.find('/'), text.size());
  ClientOptions options;
  std::vector<std::string> hosts;
  for (const std::string& written : split(text.substr(0, slash), ',')) {
    const std::string host(trim(written));
    if (host.empty()) continue;
    const bool has_port = host.find(':') != std::string::npos && !host.ends_with(']');
    hosts.push_back(Address::parse(has_port ? host : host + ":2181").text());
  }
  if (hosts.empty()) throw Error("{} names no ZooKeeper server; write HOST:PORT[,...][/chroot]", quote(text));
  options.hosts = join(hosts, ",");
  for (const std::string& folder : split(trim(text.substr(slash)), '/')) {
    if (folder.empty()) continue;
    if (!is_name(folder)) throw Error("{} cannot be part of a chroot; {}", quote(folder), kNameRule);
    options.root += "/" + folder;
  }
  return options;
}

Handle& Connection::connect(Instant since) {
  for (;;) {
    try {
      if (!handle_) open();
      Instant expiry;
      Handle::State state{};
      await(std::min(now() + 1s, since + options.connect_timeout), [&] {
        state = state_;
        expiry = state_since_ + options.session_timeout;
        return state != Handle::State::kConnecting;
      });
      if (state == Handle::State::kConnected) {
        const auto authenticate = [this](const std::string& text) { return handle_->authenticate(text); };
        if (is_fresh_ && !std::ranges::all_of(options.credentials, authenticate)) {
          close();
          continue;
        }
        if (std::exchange(is_fresh_, false) && has_failed_) pause(options.jitter);
        report(std::nullopt);
        return *handle_;
      }
      report(state == Handle::State::kEnded ? "the session expired" : "no server answers");
      // Only a server reports an expiry, and a wiped one refuses the old session for ever.
      if (state == Handle::State::kEnded || now() >= expiry) close();
    } catch (const Unreachable& failure) {
      await(now(), [] { return true; });  // throws if the cause was interrupt()
      has_failed_ = true;
      report(failure.what());
      pause(options.jitter + 500ms);
    }
    throw_if_timed_out(since);
  }
}

void Connection::after_loss(Instant since) {
  pause(100ms);
  throw_if_timed_out(since);
}

void Connection::throw_if_timed_out(Instant since) const {
  if (now() < since + options.connect_timeout) return;
  throw Unreachable("cannot reach ZooKeeper at {} within {}: {}; check the address, and that it runs",
                    options.hosts, format_duration(options.connect_timeout),
                    trouble_.value_or("the connection was lost"));
}

bool Connection::await(Instant deadline, const std::function<bool()>& done) {
  std::unique_lock lock(mutex);
  const bool holds = changed_.wait_until(lock, deadline, [&] { return is_interrupted_ || done(); });
  if (is_interrupted_) throw Unreachable("interrupted while waiting for ZooKeeper");
  return holds;
}

void Connection::update(const std::function<void()>& change) {
  const std::lock_guard lock(mutex);
  change();
  changed_.notify_all();
}

void Connection::interrupt() {
  update([this] { is_interrupted_ = true; });
}

void Connection::open() {
  const auto on_state = [this](Handle::State state) {
    update([&] {
      if (state == state_) return;
      state_ = state;
      state_since_ = now();
      data.clear();
      listings.clear();
      ++changes;
    });
  };
  const auto on_change = [this](const std::string& path) {
    update([&] {
      if (data.erase(path) + listings.erase(path) > 0) ++changes;
    });
  };
  on_state(Handle::State::kEnded);
  on_state(Handle::State::kConnecting);
  handle_ =
      std::make_unique<Handle>(options.hosts, options.session_timeout, Handle::Events{on_state, on_change});
  is_fresh_ = true;
}

void Connection::close() {
  handle_.reset();
  has_failed_ = true;
}

void Connection::report(const std::optional<std::string>& trouble) {
  if (std::exchange(trouble_, trouble) != trouble && options.on_trouble) options.on_trouble(trouble);
}

void Connection::pause(Millis longest) {
  await(now() + random_between(longest / 10, longest), [] { return false; });
}

}  // namespace rollway::zookeeper
