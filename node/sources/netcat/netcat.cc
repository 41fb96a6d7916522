#include "shared/catalog/sources/netcat.h"
#include "node/sources/common/line_protocol.h"

namespace rollway::sources::netcat {
namespace {

using catalog::sources::NetcatOptions;

class NetcatServer : public LineProtocol {
 public:
  explicit NetcatServer(net::ConnectionHandle& connection)
      : LineProtocol(connection, Framer::Style::kLines) {}

  bool sends_responses() const override { return connection_.options<NetcatOptions>().acknowledge; }

 private:
  size_t max_size() const override { return connection_.options<NetcatOptions>().max_size; }

  std::string fill(Batch& batch, const std::vector<Framer::Message>& lines) override {
    std::string responses;
    for (const Framer::Message& line : lines) {
      if (!line.is_truncated) batch.events.push_back({batch.arena.copy(line.text)});
      responses += line.is_truncated ? "FAILED: the line is longer than max_size\n" : "OK\n";
    }
    return sends_responses() ? responses : "";
  }
};

}  // namespace

std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection) {
  return std::make_unique<NetcatServer>(connection);
}

std::unique_ptr<Source> make(const SourceSetup& setup) {
  return std::make_unique<LineSource>(setup, setup.options<NetcatOptions>(), make_protocol);
}

}  // namespace rollway::sources::netcat
