#pragma once

#include <memory>

#include "node/net/server/server_protocol.h"

namespace rollway {

std::unique_ptr<Session> open_http_session(Peer& peer);

}  // namespace rollway
