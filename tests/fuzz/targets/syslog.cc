// A TCP stream, through the syslog and netcat sources.

#include "shared/catalog/sources/syslog.h"
#include "node/net/server/server_protocol.h"
#include "shared/catalog/sources/netcat.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace sources::netcat {
std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection);
}
namespace sources::syslog {
std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection);
}

std::vector<std::string> fuzz_seeds() {
  return {
      "<165>1 2024-05-06T07:08:09.1+02:00 web shop 7 PAID [a b=\"c\\\"\" b=\"d\"][e] \xEF\xBB\xBFtext\r\n",
      "\xEF\xBB\xBF<13>Feb  3 04:05:06.7 web su[8]: text\n10 <1>one\ntwo<2>2024-05-06T07:08:09Z su: last",
      "<189>7: sw-1: 008: *Feb  3 2024 04:05:06.789 CET: %SYS-5-RELOAD: text\n<1>: 2024 Feb 3 04:05:06 UTC: "
      "x\n",
      "<134>1 1700000000.123456789 mx flows\n<1>date=2024-02-03 time=04:05:06 devname=\"a\" tz=\"+0100\"\n",
  };
}

void fuzz(std::string_view input) {
  constexpr std::string_view kOptions = R"({"max_size": 128, "acknowledge": true, "zone": "UTC"})";
  static const std::any kSyslog = options_of<catalog::sources::SyslogOptions>(kOptions);
  static const std::any kNetcat = options_of<catalog::sources::NetcatOptions>(kOptions);
  FuzzedClient::converse(sources::syslog::make_protocol, kSyslog, input);
  FuzzedClient::converse(sources::netcat::make_protocol, kNetcat, input);
}

}  // namespace rollway
