#pragma once

#include "node/protocols/otlp/log_record.h"
#include "shared/event/batch.h"

// A log record as an event. A part that has its default gets no field. The results view the arguments' memory
// and the arena. docs/otlp.md has the mapping as a table.
namespace rollway::protocols::otlp {

// The fields `resource` and `scope`. They are made once, and all their events share them.
Value to_field(const Resource& resource, Arena& arena);
Value to_field(const Scope& scope, Arena& arena);

// An item of Resource::entity_refs. The keys are lists.
Value entity_ref(std::string_view schema_url, std::string_view type, Value id_keys, Value description_keys,
                 Arena& arena);

Event to_event(const LogRecord& record, Value resource, Value scope, Arena& arena);

}  // namespace rollway::protocols::otlp
