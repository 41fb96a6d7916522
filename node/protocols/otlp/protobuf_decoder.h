#pragma once

#include "node/protocols/otlp/log_record.h"

namespace rollway::protocols::otlp {

// Reads an ExportLogsServiceRequest from untrusted bytes, and skips unknown fields. What the handler gets
// views `bytes` and the arena. Throws Error.
void decode_protobuf(std::string_view bytes, LogsHandler& handler, Arena& arena);

}  // namespace rollway::protocols::otlp
