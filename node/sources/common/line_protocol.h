#pragma once

#include "node/net/server/listening_source.h"
#include "node/sources/common/framer.h"

namespace rollway::sources {

// A stream of messages whose sender keeps no copy.
class LineProtocol : public net::ServerProtocol {
 public:
  LineProtocol(net::ConnectionHandle& connection, Framer::Style style)
      : connection_(connection), framer_(style) {}

  bool consume(std::string_view& input) override { return take(input, false); }
  void finish(std::string_view rest) override { take(rest, true); }
  bool client_resends() const override { return false; }

 protected:
  // Adds the messages' events to the batch, and returns the answer to them.
  virtual std::string fill(Batch& batch, const std::vector<Framer::Message>& messages) = 0;

  net::ConnectionHandle& connection_;

 private:
  bool take(std::string_view& input, bool is_at_end);

  Framer framer_;
};

// Its clients keep no copy of what they send.
class LineSource : public net::ListeningSource {
 public:
  using net::ListeningSource::ListeningSource;

  bool can_reread() const override { return false; }
};

}  // namespace rollway::sources
