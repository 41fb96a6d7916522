#include "node/sources/netcat/netcat.h"

#include "node/sources/common/line_protocol.h"

namespace rollway::sources::netcat {
namespace {

class NetcatServer : public LineProtocol {
 public:
  explicit NetcatServer(net::Peer& peer) : LineProtocol(peer, Framer::Style::kLines) {}

  bool sends_answers() const override { return peer_.options()["acknowledge"].flag(); }

 private:
  std::string fill(Batch& batch, const std::vector<Framer::Message>& lines) override {
    std::string answers;
    for (const Framer::Message& line : lines) {
      if (!line.is_cut) batch.events.push_back({batch.arena.copy(line.text)});
      answers += line.is_cut ? "FAILED: the line is longer than max_size\n" : "OK\n";
    }
    return sends_answers() ? answers : "";
  }
};

}  // namespace

std::unique_ptr<net::ServerProtocol> make_protocol(net::Peer& peer) {
  return std::make_unique<NetcatServer>(peer);
}

std::unique_ptr<Source> make(const SourceSetup& setup) {
  return std::make_unique<LineSource>(setup, make_protocol);
}

}  // namespace rollway::sources::netcat
