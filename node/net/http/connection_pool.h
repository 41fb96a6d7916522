#pragma once

#include <list>
#include <memory>
#include <string>

#include "node/net/transport/stream.h"

namespace rollway::net {

// Keeps idle HTTP connections for the next request. One is closed when its server closes it, or after 30 s.
class ConnectionPool {
 public:
  explicit ConnectionPool(Loop& loop) : timer_(loop) {}

  // The one to this origin that was used last, so that those which are not needed expire. Null if there is
  // none.
  std::unique_ptr<Stream> take(const std::string& origin);
  void put(std::string origin, std::unique_ptr<Stream> stream);

 private:
  struct Idle {
    std::string origin;
    std::unique_ptr<Stream> stream;
    Instant since;
  };

  void watch(Stream& stream);
  void expire();

  std::list<Idle> idle_;  // newest first
  Timer timer_;
};

}  // namespace rollway::net
