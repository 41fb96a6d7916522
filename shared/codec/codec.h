#pragma once

#include <string_view>
#include <vector>

#include "shared/event/batch.h"

namespace rollway {

// Turns events into the bytes that a sink writes. Pure, and any thread may use it.
class Codec {
 public:
  // `name` is a sink's validated `codec` option: "raw" or "json".
  explicit Codec(std::string_view name);

  // One record for each event, in order. Each views the batch, or memory allocated in `arena`.
  std::vector<std::string_view> encode(const Batch& batch, Arena& arena) const;
};

}  // namespace rollway
