#pragma once

#include "shared/catalog/common/codec.h"
#include "shared/catalog/common/http.h"

namespace rollway::catalog {

// What every sink takes that stages events on the node's disk, and uploads them as objects or files.
struct ObjectOptions : topology::Options {
  const char* default_compression = "gzip";

  CodecOption codec{*this};
  compression::Format compression =
      option("compression", compression_type(), default_compression, "How each object is compressed.");
  int64_t roll_size = option("roll_size", Type::size(kKiB, 4 * kGiB), "256MiB",
                             "An object ends before it passes this size, counted before compression.");
  Millis roll_interval = option("roll_interval", Type::duration(100ms), "5m",
                                "An object ends this long after its first event was staged.");
  std::optional<int64_t> roll_count = option("roll_count", Type::integer(1), "The most events in an object.");
  int64_t buffer = option("buffer", Type::size(kMiB), "1GiB",
                          "The most bytes of events that are staged in the data folder, where lz4 shrinks "
                          "them. Objects end early if they take half of it.");
  HttpClientOptions client{*this};
};

}  // namespace rollway::catalog
