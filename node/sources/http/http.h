#pragma once

#include <memory>

#include "node/net/server/server_protocol.h"

namespace rollway::sources::http {

std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection);

}  // namespace rollway::sources::http
