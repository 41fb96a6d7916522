#include "node/sinks/lumberjack/lumberjack.h"

#include <deque>

#include "node/net/client/client_sink.h"
#include "node/net/client/split.h"
#include "node/protocols/lumberjack/protocol.h"
#include "shared/base/error.h"
#include "shared/codec/codec.h"
#include "shared/compression/zlib_stream.h"
#include "shared/event/parsed_body.h"

namespace rollway::sinks::lumberjack {
namespace {

constexpr int kCompressionLevel = 3;
constexpr size_t kAckSize = 6;

void append_head(std::string_view start, uint32_t number, std::string& out) {
  out += start;
  wire::append_big_endian(number, out);
}

// The json codec leaves @metadata out, but Logstash picks indices by it, and writes it no further.
std::string_view add_metadata(std::string_view document, const Event& event, Arena& arena) {
  const Value fields = without_metadata(event.fields, kParsedBody, arena);
  const Value* metadata = fields.find(kMetadata);
  if (metadata == nullptr) return document;
  return arena.copy(fmt::format(R"({{"@metadata":{}{}{})", codec::value_as_json(*metadata, arena),
                                document == "{}" ? "" : ",", document.substr(1)));
}

std::string event_frames(const Batch& batch) {
  Arena arena;
  const std::vector<std::string_view> documents = codec::Codec("json").encode(batch, arena);
  std::string frames;
  for (size_t i = 0; i < documents.size(); ++i) {
    const std::string_view document = add_metadata(documents[i], batch.events[i], arena);
    append_head("2J", i + 1, frames);
    wire::append_big_endian(document.size(), frames);
    frames += document;
  }
  return frames;
}

class LumberjackClient : public net::ClientProtocol {
 public:
  explicit LumberjackClient(const Json& options) : batch_size_(options["batch_size"].integer()) {
    if (options["compression"].text() == "deflate") deflater_.emplace(kCompressionLevel);
  }

  std::vector<BatchPtr> split(const BatchPtr& batch) const override {
    return net::split_by_count(batch, batch_size_);
  }

  std::string encode(const Batch& part) override {
    windows_.push_back(part.events.size());
    std::string bytes;
    append_head("2W", part.events.size(), bytes);
    if (!deflater_) return bytes + event_frames(part);
    const std::string compressed = deflater_->finish(event_frames(part));
    append_head("2C", compressed.size(), bytes);
    return bytes + compressed;
  }

  std::optional<size_t> read_response(std::string_view& input) override {
    if (!std::string_view("2A").starts_with(input.substr(0, 2))) {
      throw Error(
          R"(its answer is not Lumberjack; check the port, and that both ends or neither have "tls")");
    }
    if (input.size() < kAckSize) return std::nullopt;
    const size_t sequence = wire::load_big_endian(input.substr(2));
    input.remove_prefix(kAckSize);
    if (sequence == 0) return 0;
    const size_t window = windows_.empty() ? 0 : windows_.front();
    if (sequence > window) throw Error("it acknowledged event {} of a window of {}", sequence, window);
    if (sequence < acknowledged_) throw Error("it acknowledged event {} after {}", sequence, acknowledged_);
    const size_t events = sequence - acknowledged_;
    acknowledged_ = sequence == window ? 0 : sequence;
    if (sequence == window) windows_.pop_front();
    return events;
  }

 private:
  size_t batch_size_;
  std::optional<compression::Deflater> deflater_;
  std::deque<size_t> windows_;  // the sizes of those that are not fully acknowledged
  size_t acknowledged_ = 0;     // of the oldest
};

}  // namespace

std::unique_ptr<net::ClientProtocol> make_protocol(const Json& options) {
  return std::make_unique<LumberjackClient>(options);
}

std::unique_ptr<Sink> make(const SinkSetup& setup) { return net::make_client_sink(setup, make_protocol); }

}  // namespace rollway::sinks::lumberjack
