#pragma once

#include "node/net/client/client_protocol.h"

namespace rollway::sinks::avro {

std::unique_ptr<net::ClientProtocol> make_protocol(const Json& options);

}  // namespace rollway::sinks::avro
