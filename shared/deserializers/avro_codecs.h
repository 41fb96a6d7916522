#pragma once

#include <string>
#include <string_view>

#include "shared/base/units.h"

namespace rollway::deserializers {

// For a block both as stored and expanded. Avro's own writers end one at about 64 KB.
constexpr size_t kMaxAvroBlockSize = 64 * kMiB;

// Expands a block. Throws Error if it is damaged or too large.
using AvroCodec = std::string (*)(std::string_view block);

// Throws Error for a codec that is not built in.
AvroCodec avro_codec(std::string_view name);

}  // namespace rollway::deserializers
