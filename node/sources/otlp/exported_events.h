#pragma once

#include <memory>
#include <string_view>

#include "node/protocols/otlp/responses.h"
#include "shared/event/batch.h"

namespace rollway::sources::otlp {

// All the events of an export request's decompressed body, or none. A multiple of `max_size` bounds the
// memory that they take. Throws HttpError past a limit, and Error for a malformed body.
std::unique_ptr<Batch> read_exported_events(std::string_view body, protocols::otlp::Encoding encoding,
                                            size_t max_size);

}  // namespace rollway::sources::otlp
