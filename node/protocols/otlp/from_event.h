#pragma once

#include <span>

#include "node/protocols/otlp/log_record.h"
#include "shared/event/batch.h"

// An event as a log record: the reverse of to_event.h, which also knows other usual names for the parts. A
// field that does not fit its part stays an attribute. docs/otlp.md has the mapping as a table.
namespace rollway::protocols::otlp {

struct MappedEvent {
  LogRecord record;
  // The event's fields of these names if they have the right form, or else empty objects. Events that share
  // them have the same_as() ones here.
  Value resource = Value::of_object();
  Value scope = Value::of_object();
  // Texts to set among the resource's attributes.
  std::span<const Member> more_resource;
};

// `received` is in milliseconds since 1970. `overrides` are resource attributes that replace the event's.
// The result views the arguments' memory and the arena.
MappedEvent from_event(const Event& event, int64_t received, std::span<const Member> overrides, Arena& arena);

Resource resource_of(const MappedEvent& event, Arena& arena);
Scope scope_of(const MappedEvent& event);

}  // namespace rollway::protocols::otlp
