#include "node/sinks/otlp/export_format.h"

#include <algorithm>
#include <unordered_set>

#include "node/protocols/otlp/from_event.h"
#include "node/protocols/otlp/protobuf_encoder.h"
#include "node/protocols/otlp/responses.h"
#include "node/sinks/otlp/verdict.h"

namespace rollway::sinks::otlp {
namespace {

using namespace protocols::otlp;

// Encodes the resources and scopes of one batch's events. Equal ones share their bytes.
class Origins {
 public:
  explicit Origins(Arena& arena) : arena_(arena) {}

  // What `event` views must live until the next call.
  std::string_view encode(const MappedEvent& event, size_t& replaced) {
    if (!last_ || !have_same_origin(*last_, event)) {
      Arena scratch;
      std::string bytes;
      encode_origin(resource_of(event, scratch), scope_of(event), bytes, replaced);
      const auto known = known_.find(bytes);
      last_bytes_ = known != known_.end() ? *known : *known_.insert(arena_.copy(bytes)).first;
    }
    last_ = event;
    return last_bytes_;
  }

 private:
  static bool have_same_origin(const MappedEvent& a, const MappedEvent& b) {
    const auto is_equal = [](const Member& x, const Member& y) {
      return x.key == y.key && x.value.text() == y.value.text();
    };
    return a.resource.same_as(b.resource) && a.scope.same_as(b.scope) &&
           std::ranges::equal(a.more_resource, b.more_resource, is_equal);
  }

  Arena& arena_;
  std::unordered_set<std::string_view> known_;
  std::optional<MappedEvent> last_;
  std::string_view last_bytes_;
};

}  // namespace

ExportFormat::ExportFormat(net::HttpHeaders headers,
                           const std::vector<std::pair<std::string, std::string>>& resource)
    : headers_(std::move(headers)) {
  for (const auto& [key, text] : resource) resource_.emplace_back(key, text::Template(text));
}

requests::EncodedEvents ExportFormat::encode(const Batch& batch, Arena& arena) const {
  requests::EncodedEvents encoded;
  encoded.records.reserve(batch.events.size());
  Origins origins(arena);
  Arena scratch;
  std::vector<Member> overrides;
  std::string bytes;
  for (const Event& event : batch.events) {
    render_resource(event, batch, overrides, scratch);
    const MappedEvent mapped = from_event(event, batch.received, overrides, scratch);
    bytes.clear();
    encode_record(mapped.record, bytes, encoded.replaced_bytes);
    encoded.records.push_back(
        {.head = origins.encode(mapped, encoded.replaced_bytes), .bytes = arena.copy(bytes)});
  }
  return encoded;
}

void ExportFormat::render_resource(const Event& event, const Batch& batch, std::vector<Member>& attributes,
                                   Arena& arena) const {
  attributes.clear();
  std::string rendered;
  for (const auto& [key, value] : resource_) {
    if (const std::optional<std::string_view> text = value.render(event, batch, rendered))
      attributes.push_back({key, Value::of_text(value.is_constant() ? *text : arena.copy(*text))});
  }
}

std::string ExportFormat::body(std::span<const requests::Record> records) const {
  RequestBuilder request;
  for (const requests::Record& record : records) request.add(record.head, record.bytes);
  return request.finish();
}

net::HttpCall ExportFormat::call(const Url& url, std::string_view /*partition*/) const {
  net::HttpCall call{.method = "POST", .url = url, .headers = headers_};
  call.set_header("Content-Type", std::string(content_type_of(Encoding::kProtobuf)));
  return call;
}

requests::Judgement ExportFormat::judge(const net::HttpResponse& response, size_t events) const {
  return judge_export(response, events);
}

}  // namespace rollway::sinks::otlp
