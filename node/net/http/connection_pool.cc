#include "node/net/http/connection_pool.h"

#include <algorithm>

namespace rollway::net {
namespace {

// Below the minute after which load balancers commonly drop an idle connection.
constexpr Millis kIdleTimeout = 30s;

// TLS makes the socket readable for session tickets too, which are no reason to close.
bool is_quiet(Stream& stream) {
  try {
    std::string input;
    return stream.read(input, 1) == 0 && !stream.is_at_end();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::unique_ptr<Stream> ConnectionPool::take(const std::string& origin) {
  const auto found = std::ranges::find(idle_, origin, &Idle::origin);
  if (found == idle_.end()) return nullptr;
  std::unique_ptr<Stream> stream = std::move(found->stream);
  idle_.erase(found);
  stream->when_readable(nullptr);
  return stream;
}

void ConnectionPool::put(std::string origin, std::unique_ptr<Stream> stream) {
  stream->on_drained(nullptr);
  watch(*stream);
  idle_.push_front({std::move(origin), std::move(stream), now()});
  if (!timer_.is_pending()) expire();
}

void ConnectionPool::watch(Stream& stream) {
  stream.when_readable([this, &stream] {
    if (is_quiet(stream)) return watch(stream);
    std::erase_if(idle_, [&](const Idle& idle) { return idle.stream.get() == &stream; });
  });
}

void ConnectionPool::expire() {
  while (!idle_.empty() && since(idle_.back().since) >= kIdleTimeout) idle_.pop_back();
  if (!idle_.empty()) timer_.start(kIdleTimeout - since(idle_.back().since), [this] { expire(); });
}

}  // namespace rollway::net
