#pragma once

#include <memory>

#include "node/net/client/client_protocol.h"
#include "node/net/server/server_protocol.h"

// Flume's Avro RPC, in the framing of Avro's Netty transport. A connection's first call follows a
// handshake. A call is metadata, a name, and an event ("append") or an array of them ("appendBatch");
// a call with no name only completes the handshake. A reply is metadata, an error flag, and a status.
// With deflate, each direction of the connection is one zlib stream.
namespace rollway::avro {

std::unique_ptr<Session> open_session(Peer& peer);
std::unique_ptr<Speaker> make_speaker(const Json& options);

}  // namespace rollway::avro
