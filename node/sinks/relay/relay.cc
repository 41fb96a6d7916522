#include "node/sinks/relay/relay.h"

#include <algorithm>
#include <deque>

#include "node/net/client/client_sink.h"
#include "node/protocols/relay/protocol.h"
#include "shared/base/text.h"
#include "shared/wire/batch_encoding.h"
#include "shared/wire/bytes.h"

namespace rollway::sinks::relay {
namespace {

constexpr size_t kMinLimit = kKiB;
constexpr uint64_t kMinPing = 100;
constexpr uint64_t kMaxPing = 20'000;

class RelayClient : public net::ClientProtocol {
 public:
  explicit RelayClient(wire::Compression compression) : compression_(compression) {}

  std::string handshake() override {
    return protocols::relay::encode_signal(protocols::relay::SignalType::kHello);
  }
  bool handshake_done() const override { return limit_ != 0; }

  std::vector<BatchPtr> split(const BatchPtr& batch) const override {
    return wire::split_batch(batch, limit_);
  }

  std::string why_too_large(const Batch& part) const override {
    if (part.events.size() > 1 || wire::weigh_batch(part) <= limit_) return "";
    return fmt::format(R"(the event takes {}, and the source's "max_size" is {})",
                       format_size(wire::weigh_batch(part)), format_size(limit_));
  }

  std::string encode(const Batch& part) override {
    std::string bytes;
    wire::encode_batch(part, compression_, bytes);
    unacknowledged_.push_back(part.events.size());
    return bytes;
  }

  std::optional<size_t> read_response(std::string_view& input) override {
    const std::optional<protocols::relay::Signal> signal = protocols::relay::take_signal(input);
    if (!signal) return std::nullopt;
    if (signal->type == protocols::relay::SignalType::kGoodbye) {
      throw Error("it closed the connection: {}", printable(signal->payload));
    }
    if (signal->type == protocols::relay::SignalType::kAck)
      return take_ack(wire::ByteReader(signal->payload).fixed<uint64_t>());
    if (signal->type == protocols::relay::SignalType::kWelcome) {
      take_limits(wire::ByteReader(signal->payload));
    } else if (signal->type != protocols::relay::SignalType::kAlive || !handshake_done()) {
      throw Error("a signal of type {} came out of turn", static_cast<int>(signal->type));
    }
    return 0;
  }

  Millis ping_interval() const override { return ping_interval_; }
  std::string ping() const override {
    return protocols::relay::encode_signal(protocols::relay::SignalType::kAlive);
  }

 private:
  void take_limits(wire::ByteReader limits) {
    const auto limit = limits.fixed<uint64_t>();
    if (limit < kMinLimit) throw Error("it takes batches of only {} bytes", limit);
    ping_interval_ = Millis(std::clamp(limits.fixed<uint64_t>() / 3, kMinPing, kMaxPing));
    limit_ = std::min<uint64_t>(limit, wire::kMaxEncodedBatchSize);
  }

  size_t take_ack(uint64_t number) {
    if (unacknowledged_.empty() || number != acknowledged_ + 1) {
      throw Error("it acknowledged batch {} out of turn", number);
    }
    ++acknowledged_;
    const size_t events = unacknowledged_.front();
    unacknowledged_.pop_front();
    return events;
  }

  wire::Compression compression_;
  size_t limit_ = 0;
  Millis ping_interval_{};
  uint64_t acknowledged_ = 0;
  std::deque<size_t> unacknowledged_;  // the events of each batch
};

}  // namespace

std::unique_ptr<net::ClientProtocol> make_protocol(const Json& options) {
  const bool is_plain = options["compression"].text() == "none";
  return std::make_unique<RelayClient>(is_plain ? wire::Compression::kNone : wire::Compression::kLz4);
}

std::unique_ptr<Sink> make(const SinkSetup& setup) { return net::make_client_sink(setup, make_protocol); }

}  // namespace rollway::sinks::relay
