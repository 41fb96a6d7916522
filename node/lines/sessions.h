#pragma once

#include <memory>

#include "node/net/session.h"

namespace rollway {

std::unique_ptr<Session> open_netcat_session(Peer& peer);
std::unique_ptr<Session> open_syslog_session(Peer& peer);

}  // namespace rollway
