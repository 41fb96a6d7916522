#include "node/sinks/objects/staged_object.h"

#include "node/storage/record.h"
#include "shared/wire/batch_encoding.h"
#include "shared/wire/bytes.h"

namespace rollway::sinks::objects {
namespace {

constexpr uint8_t kChunk = 1;
constexpr uint8_t kMark = 2;

void append_text(std::string_view text, std::string& out) {
  wire::append_varint(text.size(), out);
  out += text;
}

}  // namespace

StagedRecord StagedRecord::parse(std::string_view body) {
  wire::ByteReader reader(body);
  const auto kind = reader.fixed<uint8_t>();
  if (kind != kChunk && kind != kMark)
    throw NewerFormat("a later release has staged these events; run that release, or move their folder away");
  StagedRecord record{.is_chunk = kind == kChunk};
  record.stem = reader.take(reader.varint());
  record.events = reader.varint();
  if (!record.is_chunk) return record;
  record.partition = reader.take(reader.varint());
  record.layout = reader.fixed<uint64_t>();
  record.created = reader.zigzag();
  record.size = reader.varint();
  record.batch = reader.rest();
  return record;
}

void StagedRecord::append_to(std::string& out) const {
  wire::append_fixed(is_chunk ? kChunk : kMark, out);
  append_text(stem, out);
  wire::append_varint(events, out);
  if (!is_chunk) return;
  append_text(partition, out);
  wire::append_fixed(layout, out);
  wire::append_zigzag(created, out);
  wire::append_varint(size, out);
}

std::string segment_path(const std::string& folder, uint32_t segment) {
  return fmt::format("{}/{:010}.staged", folder, segment);
}

BatchPtr read_chunk(const std::string& folder, const Chunk& chunk, uint32_t first, uint32_t end) {
  storage::RecordReader reader(segment_path(folder, chunk.segment), chunk.offset);
  const std::optional<storage::Record> record = reader.next();
  if (!record || record->offset != chunk.offset) return nullptr;
  std::unique_ptr<Batch> batch =
      wire::decode_batch(StagedRecord::parse(record->body).batch, wire::kMaxEncodedBatchSize);
  std::vector<Event>& events = batch->events;
  events.resize(std::min<size_t>(events.size(), end - chunk.first_event));
  if (first > chunk.first_event) events.erase(events.begin(), events.begin() + (first - chunk.first_event));
  return batch;
}

}  // namespace rollway::sinks::objects
