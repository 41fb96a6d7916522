#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "node/protocols/kafka/header.h"

namespace rollway::sources::kafka {

// A fetched record. It views memory that lasts only for the call that it is passed to.
struct FetchedRecord {
  std::string_view topic;
  int32_t partition;
  int64_t offset;
  int64_t timestamp;     // negative if it has none
  std::string_view key;  // none if its data() is null
  std::string_view value;
  std::span<const protocols::kafka::Header> headers;
};

}  // namespace rollway::sources::kafka
