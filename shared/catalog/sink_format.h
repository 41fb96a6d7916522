#pragma once

#include <string>
#include <vector>

#include "shared/json/record.h"
#include "shared/topology/topology.h"

namespace rollway::catalog {

// What decides the bytes that a sink sends for an event. A node gives this to a tap, so it has no address and
// no credentials.
struct SinkFormat {
  std::string name;
  std::string type;
  std::string channel;
  std::string codec;               // "raw", "json", "header_and_text", "flume", "relay" or "none"
  std::string compression;         // "none", or the algorithm
  int64_t framing = 0;             // the bytes that it adds to each record
  std::vector<std::string> reads;  // the fields that its options name, as a topic's template does
  ROLLWAY_RECORD((name, type, channel, codec, compression, framing, reads), ())
};

// `options` are normalised. With only "type" and "channel", it gives the type's default codec.
SinkFormat sink_format(const std::string& name, const Json& options);

// Of all sinks. Of those that share a channel, the one that a failover group prefers comes first.
std::vector<SinkFormat> sink_formats(const topology::Topology& topology);

}  // namespace rollway::catalog
