#include "node/protocols/avro/encoding.h"
#include "node/protocols/avro/protocol.h"
#include "shared/base/text.h"
#include "shared/codec/flume_event.h"
#include "shared/compression/zlib_stream.h"

namespace rollway::avro {
namespace {

using namespace std::string_view_literals;

// "Both protocols match", whatever the client's hash: Flume's has had one shape since its first release.
constexpr std::string_view kAgreement = "\0\0\0\0"sv;
// No metadata, no error, OK.
constexpr std::string_view kOk = "\0\0\0"sv;
constexpr size_t kLargestGreeting = 2 * kKiB;
constexpr size_t kInflateStep = 64 * kKiB;
constexpr size_t kMostEvents = 200'000;

void skip_handshake(Reader& reader) {
  reader.take(kHashSize);
  if (reader.is_present()) reader.bytes();
  reader.take(kHashSize);
  if (reader.is_present()) reader.skip_map();
}

class AvroSession : public Session {
 public:
  explicit AvroSession(Peer& peer) : peer_(peer) {}

  bool consume(std::string_view& input) override {
    if (std::exchange(is_at_start_, false)) recognise(input.front());
    if (!inflater_) return take_call(input) && !input.empty();

    std::string_view plain = plain_;
    if (take_call(plain)) {
      std::string(plain).swap(plain_);
      return true;
    }
    if (inflater_->inflate(input, plain_, is_greeting() ? kLargestGreeting : kInflateStep) > 0) return true;
    if (inflater_->is_finished()) peer_.hang_up();
    if (plain_.empty()) plain_.shrink_to_fit();
    return false;
  }

  // A bare handshake is answered even when the channels are full, so that its sender knows the node is there.
  bool is_greeting() const override { return is_greeting_; }
  size_t appetite(std::string_view /*rest*/) const override {
    return is_greeting_ ? kLargestGreeting : 64 * kKiB;
  }
  size_t footprint() const override { return plain_.size(); }

 private:
  // A frame starts with the high byte of a small serial number, so neither can be mistaken for one.
  void recognise(char first) {
    if (first == '\x16') throw Error(R"(the client speaks TLS, and this source has no "tls")");
    if ((first & 0x8F) != 0x08) return;
    inflater_.emplace();
    deflater_.emplace(0);
  }

  // Returns whether it got any further.
  bool take_call(std::string_view& input) {
    std::string_view rest = input;
    std::optional<Frame> frame = take_frame(rest, peer_.options()["max_size"].integer());
    if (!frame) {
      if (input.size() >= kLargestGreeting) is_greeting_ = false;
      return false;
    }
    const auto content = std::make_shared<const std::string>(std::move(frame->content));
    Reader reader(*content);
    if (!has_agreed_) skip_handshake(reader);
    reader.skip_map();
    const std::string_view name = reader.bytes();
    if (std::exchange(is_greeting_, false) && !name.empty()) return true;

    auto batch = std::make_unique<Batch>();
    batch->pin(content, content->capacity());
    read_events(name, reader, *batch);
    std::string reply(std::exchange(has_agreed_, true) ? "" : kAgreement);
    reply = encode_frame(frame->serial, reply.append(name.empty() ? "" : kOk));
    peer_.emit(std::move(batch), deflater_ ? deflater_->flush(reply) : reply);
    input = rest;
    return true;
  }

  static void read_events(std::string_view call, Reader& reader, Batch& batch) {
    const auto read_event = [&] {
      if (batch.events.size() == kMostEvents) throw Error("a call holds more than {} events", kMostEvents);
      batch.events.push_back(read_flume_event(reader, batch.arena));
    };
    if (call == "append") return read_event();
    if (call == "appendBatch") return reader.each(read_event);
    if (!call.empty()) throw Error("the call {} is not one of Flume's", quote(call));
  }

  Peer& peer_;
  bool is_at_start_ = true;
  bool is_greeting_ = true;
  bool has_agreed_ = false;
  std::optional<Inflater> inflater_;
  std::optional<Deflater> deflater_;
  std::string plain_;
};

}  // namespace

std::unique_ptr<Session> open_session(Peer& peer) { return std::make_unique<AvroSession>(peer); }

}  // namespace rollway::avro
