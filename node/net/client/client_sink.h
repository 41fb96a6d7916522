#pragma once

#include <memory>

#include "node/net/client/client_protocol.h"
#include "node/runtime/sink.h"

namespace rollway::net {

// A sink that speaks a protocol to its "hosts", or to those that it discovers. See sender_options() in the
// catalog. Throws Error, starting with the option at fault.
std::unique_ptr<Sink> make_client_sink(const SinkSetup& setup, ClientProtocolFactory make_protocol);

}  // namespace rollway::net
