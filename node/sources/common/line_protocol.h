#pragma once

#include <memory>

#include "node/net/server/server_protocol.h"

namespace rollway {

std::unique_ptr<Session> open_netcat_session(Peer& peer);
std::unique_ptr<Session> open_syslog_session(Peer& peer);

}  // namespace rollway
