#pragma once

#include <string>
#include <vector>

#include "shared/catalog/sink_format.h"
#include "shared/event/batch.h"

// What a sink sends for a batch. All of this is pure.
namespace rollway::commands {

// Before compression. The total also has the framing.
struct EventBytes {
  double total = 0;
  double body = 0;
  double fields = 0;
};

struct EncodedBatch {
  std::vector<EventBytes> events;
  std::string bytes;  // the records in a row, if they were asked for
};

EncodedBatch encode_for_sink(const catalog::SinkFormat& sink, const Batch& batch, bool wants_bytes);

// Snappy is estimated by LZ4, and deflate by gzip.
size_t compressed_size(const std::string& algorithm, std::string bytes);

}  // namespace rollway::commands
