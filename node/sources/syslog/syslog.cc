#include "node/sources/syslog/syslog.h"

#include "node/sources/common/line_protocol.h"
#include "node/sources/syslog/message.h"

namespace rollway::sources::syslog {
namespace {

class SyslogServer : public LineProtocol {
 public:
  explicit SyslogServer(net::ConnectionHandle& connection)
      : LineProtocol(connection, Framer::Style::kSyslog) {}

  bool sends_responses() const override { return false; }

 private:
  std::string fill(Batch& batch, const std::vector<Framer::Message>& messages) override {
    // A reload may change the options under an open connection.
    options_.keep_header = connection_.options()["keep_header"].flag();
    if (const std::string& zone = connection_.options()["zone"].text(); zone != zone_name_) {
      options_.zone = text::Zone(zone);
      zone_name_ = zone;
    }
    const int64_t received = epoch_millis();
    for (const Framer::Message& message : messages) {
      const auto event = read_syslog_message(batch.arena.copy(message.text), options_, received, batch.arena);
      if (event) batch.events.push_back(*event);
    }
    return "";
  }

  ParseOptions options_;
  std::string zone_name_;
};

std::vector<net::Transport> transports_of(const Json& options) {
  const std::string& transport = options["transport"].text();
  if (transport == "both") return {net::Transport::kTcp, net::Transport::kUdp};
  return {transport == "tcp" ? net::Transport::kTcp : net::Transport::kUdp};
}

class SyslogSource : public LineSource {
 public:
  explicit SyslogSource(const SourceSetup& setup)
      : LineSource(setup, make_protocol, transports_of(setup.normalised)) {
    const ParseOptions options{setup.normalised["keep_header"].flag(),
                               text::Zone(setup.normalised["zone"].text())};
    settings_.read_datagram = [options](std::string_view datagram, Arena& arena) {
      return read_syslog_message(datagram, options, epoch_millis(), arena);
    };
  }
};

}  // namespace

std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection) {
  return std::make_unique<SyslogServer>(connection);
}

std::unique_ptr<Source> make(const SourceSetup& setup) { return std::make_unique<SyslogSource>(setup); }

}  // namespace rollway::sources::syslog
