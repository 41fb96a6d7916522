#include "node/sources/otlp/exported_events.h"

#include <algorithm>

#include "node/protocols/otlp/json_decoder.h"
#include "node/protocols/otlp/protobuf_decoder.h"
#include "node/protocols/otlp/to_event.h"
#include "node/sources/common/post_protocol.h"
#include "shared/codec/json_reader.h"

namespace rollway::sources::otlp {
namespace {

using namespace protocols::otlp;

// The events of a request may take this many times `max_size`, or kMinLimit if that is more. Short records
// with times and ids take about five times their Protobuf.
constexpr size_t kExpansion = 8;
constexpr size_t kMinLimit = 16 * kMiB;

// Roughly the size of its JSON.
size_t written_size(Value value) {
  size_t size = value.text().size() + 3;
  for (const Value& item : value.items()) size += written_size(item);
  for (const Member& member : value.members()) size += member.key.size() + 3 + written_size(member.value);
  return size;
}

class BatchBuilder : public LogsHandler {
 public:
  BatchBuilder(Batch& batch, size_t limit) : batch_(batch), limit_(limit) {}

  void start_resource(const Resource& resource) override {
    resource_ = to_field(resource, batch_.arena);
    resource_size_ = written_size(resource_);
    check_memory(0);
  }

  void start_scope(const Scope& scope) override {
    scope_ = to_field(scope, batch_.arena);
    scope_size_ = written_size(scope_);
    check_memory(0);
  }

  void add(const LogRecord& record) override {
    // The events share these in memory, but most sinks write them again for each.
    repeated_size_ += resource_size_ + scope_size_;
    if (repeated_size_ > limit_) throw too_large("the resources and scopes, repeated for each record,");
    add_posted_event(batch_, to_event(record, resource_, scope_, batch_.arena));
    check_memory(0);
  }

  void check_memory(size_t pending) override {
    if (batch_.arena.footprint() + pending > limit_) throw too_large("in memory the records");
  }

 private:
  net::HttpError too_large(std::string_view subject) const {
    return {413, R"({} would take over {}; send less at a time, or raise "max_size")", subject,
            format_size(limit_)};
  }

  Batch& batch_;
  const size_t limit_;
  Value resource_;
  Value scope_;
  size_t resource_size_ = 0;
  size_t scope_size_ = 0;
  size_t repeated_size_ = 0;
};

Value parse_document(std::string_view text, size_t limit, Arena& arena) {
  codec::JsonReader reader;
  if (const std::optional<Value> document = reader.view(text, arena, limit)) return *document;
  if (reader.is_too_large()) throw net::HttpError(413, "{}; send less at a time", reader.error());
  throw Error(reader.error());
}

}  // namespace

std::unique_ptr<Batch> read_exported_events(std::string_view body, Encoding encoding, size_t max_size) {
  auto batch = std::make_unique<Batch>();
  const size_t limit = std::max(kMinLimit, kExpansion * max_size);
  BatchBuilder builder(*batch, limit);
  if (encoding == Encoding::kProtobuf) {
    decode_protobuf(batch->arena.copy(body), builder, batch->arena);
  } else if (!body.empty()) {
    Arena parsed;
    decode_json(parse_document(body, limit, parsed), builder, batch->arena);
  }
  return batch;
}

}  // namespace rollway::sources::otlp
