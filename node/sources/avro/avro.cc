#include "shared/catalog/sources/avro.h"
#include "node/net/server/listening_source.h"
#include "node/protocols/avro/encoding.h"
#include "shared/base/text.h"
#include "shared/codec/flume_event.h"
#include "shared/compression/zlib_stream.h"

namespace rollway::sources::avro {
namespace {

using catalog::sources::AvroOptions;

// "Both protocols match", whatever the client's hash: Flume's protocol has never changed.
constexpr std::string_view kHandshakeResponse("\0\0\0\0", 4);
// No metadata, no error, OK.
constexpr std::string_view kOk("\0\0\0", 3);
constexpr size_t kMaxHandshakeSize = 2 * kKiB;
constexpr size_t kInflateStep = 64 * kKiB;
constexpr size_t kMaxEvents = 200'000;

void skip_handshake(protocols::avro::Reader& reader) {
  reader.take(protocols::avro::kHashSize);
  if (reader.is_present()) reader.bytes();
  reader.take(protocols::avro::kHashSize);
  if (reader.is_present()) reader.skip_map();
}

class AvroServer : public net::ServerProtocol {
 public:
  using ServerProtocol::ServerProtocol;

  bool consume(std::string_view& input) override {
    if (std::exchange(is_at_start_, false)) detect_compression(input.front());
    if (!inflater_) return take_call(input) && !input.empty();

    std::string_view plain = plain_;
    if (take_call(plain)) {
      std::string(plain).swap(plain_);
      return true;
    }
    if (inflater_->inflate(input, plain_, in_handshake() ? kMaxHandshakeSize : kInflateStep) > 0) return true;
    if (inflater_->is_finished()) connection_.close_after_responses();
    if (plain_.empty()) plain_.shrink_to_fit();
    return false;
  }

  // A bare handshake is answered even under backpressure, so that the client knows the node is alive.
  bool in_handshake() const override { return in_handshake_; }
  size_t read_size_hint(std::string_view /*rest*/) const override {
    return in_handshake_ ? kMaxHandshakeSize : 64 * kKiB;
  }
  size_t footprint() const override { return plain_.size(); }

 private:
  // A plain frame starts with the high byte of a small serial number, unlike a TLS record or a zlib stream.
  void detect_compression(char first) {
    if (first == '\x16') throw Error(R"(the client speaks TLS, and this source has no "tls")");
    if ((first & 0x8F) != 0x08) return;
    inflater_.emplace();
    deflater_.emplace(0);
  }

  // Returns whether it made progress.
  bool take_call(std::string_view& input) {
    std::string_view rest = input;
    auto frame = protocols::avro::take_frame(rest, connection_.options<AvroOptions>().max_size);
    if (!frame) {
      if (input.size() >= kMaxHandshakeSize) in_handshake_ = false;
      return false;
    }
    const auto content = std::make_shared<const std::string>(std::move(frame->content));
    protocols::avro::Reader reader(*content);
    if (!sent_handshake_) skip_handshake(reader);
    reader.skip_map();
    const std::string_view name = reader.bytes();
    // A first call that has events is left in the input, to wait for room like any other.
    if (std::exchange(in_handshake_, false) && !name.empty()) return true;

    auto batch = std::make_unique<Batch>();
    batch->pin(content, content->capacity());
    read_events(name, reader, *batch);
    std::string reply(std::exchange(sent_handshake_, true) ? "" : kHandshakeResponse);
    reply = protocols::avro::encode_frame(frame->serial, reply.append(name.empty() ? "" : kOk));
    connection_.emit(std::move(batch), deflater_ ? deflater_->flush(reply) : reply);
    input = rest;
    return true;
  }

  static void read_events(std::string_view call, protocols::avro::Reader& reader, Batch& batch) {
    const auto read_event = [&] {
      if (batch.events.size() == kMaxEvents) throw Error("a call holds more than {} events", kMaxEvents);
      batch.events.push_back(codec::read_flume_event(reader, batch.arena));
    };
    if (call == "append") return read_event();
    if (call == "appendBatch") return reader.each(read_event);
    if (!call.empty()) throw Error("the call {} is not one of Flume's", quote(call));
  }

  bool is_at_start_ = true;
  bool in_handshake_ = true;
  bool sent_handshake_ = false;
  std::optional<compression::Inflater> inflater_;
  std::optional<compression::Deflater> deflater_;
  std::string plain_;
};

}  // namespace

std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection) {
  return std::make_unique<AvroServer>(connection);
}

std::unique_ptr<Source> make(const SourceSetup& setup) {
  return std::make_unique<net::ListeningSource>(setup, setup.options<AvroOptions>(), make_protocol);
}

}  // namespace rollway::sources::avro
