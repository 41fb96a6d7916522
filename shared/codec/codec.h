#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shared/event/batch.h"

namespace rollway::codec {

// Turns events into the bytes that a sink writes. Pure, and any thread may use it.
class Codec {
 public:
  enum class Form { kRaw, kJson, kHeaderAndText };

  explicit Codec(Form form) : form_(form) {}

  // One record for each event, in order. Each views the batch, or memory allocated in `arena`.
  // Bytes that JSON cannot hold become U+FFFD, and their number is added to `replaced_bytes`.
  std::vector<std::string_view> encode(const Batch& batch, Arena& arena,
                                       size_t* replaced_bytes = nullptr) const;

 private:
  Form form_;
};

// One event as the `json` codec writes it.
std::string event_as_json(const Event& event);

// A value as JSON text in `arena`.
std::string_view value_as_json(Value value, Arena& arena);

}  // namespace rollway::codec
