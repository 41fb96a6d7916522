#pragma once

#include <memory>

#include "node/net/session.h"

namespace rollway {

std::unique_ptr<Session> open_http_session(Peer& peer);

}  // namespace rollway
