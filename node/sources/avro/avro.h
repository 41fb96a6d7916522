#pragma once

#include "node/net/server/server_protocol.h"

namespace rollway::sources::avro {

std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection);

}  // namespace rollway::sources::avro
