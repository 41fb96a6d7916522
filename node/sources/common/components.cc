#include "node/sources/common/components.h"

#include "node/net/server/listening_source.h"
#include "node/sources/common/line_protocol.h"
#include "node/sources/syslog/message.h"
#include "shared/base/time.h"

namespace rollway {
namespace {

std::vector<Transport> transports_of(const Json& options) {
  const std::string& transport = options["transport"].text();
  if (transport == "both") return {Transport::kTcp, Transport::kUdp};
  return {transport == "tcp" ? Transport::kTcp : Transport::kUdp};
}

// Its clients keep no copy of what they send.
class TextSource : public ListeningSource {
 public:
  using ListeningSource::ListeningSource;

  bool can_reread() const override { return false; }
};

class SyslogSource : public TextSource {
 public:
  explicit SyslogSource(const SourceSetup& setup)
      : TextSource(setup, open_syslog_session, transports_of(setup.options)) {
    const SyslogOptions options{setup.options["keep_header"].flag(), Zone(setup.options["zone"].text())};
    service_.read_datagram = [options](std::string_view datagram, Arena& arena) {
      return read_syslog_message(datagram, options, epoch_millis(), arena);
    };
  }
};

}  // namespace

void add_line_sources(Factories& factories) {
  factories.sources["netcat"] = [](const SourceSetup& setup) {
    return std::make_unique<TextSource>(setup, open_netcat_session);
  };
  factories.sources["syslog"] = [](const SourceSetup& setup) {
    return std::make_unique<SyslogSource>(setup);
  };
}

}  // namespace rollway
