#pragma once

#include "node/protocols/otlp/log_record.h"

namespace rollway::protocols::otlp {

// Reads an ExportLogsServiceRequest from a parsed JSON document, and ignores unknown fields. What the handler
// gets views only the arena, so that the much larger document can be freed. Throws Error.
void decode_json(Value document, LogsHandler& handler, Arena& arena);

}  // namespace rollway::protocols::otlp
