#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "shared/event/batch.h"

// The records in a sink's folder of staged events: see schemas/segments.md. Any thread may call these.
namespace rollway::sinks::objects {

// The events of one batch that belong to one object.
struct Chunk {
  uint32_t segment = 0;
  uint32_t offset = 0;
  uint32_t first_event = 0;  // counted within its object
  uint32_t events = 0;
};

// Events that are to be uploaded together. It never changes once it is sealed.
struct StagedObject {
  uint32_t end_event() const { return chunks.empty() ? 0 : chunks.back().first_event + chunks.back().events; }

  std::string stem;  // of its name, which no other object has
  std::string partition;
  uint64_t layout = 0;  // the checksum of the template that gave the partition
  int64_t created = 0;  // in milliseconds since 1970
  uint64_t size = 0;    // of its events in the sink's codec
  std::vector<Chunk> chunks;
};

// The body of a record: a chunk, or else a mark that an object's first `events` are uploaded.
struct StagedRecord {
  // Throws Error.
  static StagedRecord parse(std::string_view body);
  // A chunk's batch must follow.
  void append_to(std::string& out) const;

  bool is_chunk = false;
  std::string_view stem;
  uint32_t events = 0;  // for a chunk, how many precede it
  std::string_view partition;
  uint64_t layout = 0;
  int64_t created = 0;
  uint64_t size = 0;
  std::string_view batch;  // encoded
};

std::string segment_path(const std::string& folder, uint32_t segment);

// Those of the chunk's events that are from `first` up to `end` in its object. Null if the chunk is damaged.
// Blocks, and throws Error if the file cannot be read.
BatchPtr read_chunk(const std::string& folder, const Chunk& chunk, uint32_t first, uint32_t end);

}  // namespace rollway::sinks::objects
