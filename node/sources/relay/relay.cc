#include "node/sources/relay/relay.h"

#include <algorithm>

#include "node/net/server/listening_source.h"
#include "node/protocols/relay/protocol.h"
#include "shared/wire/batch_encoding.h"
#include "shared/wire/bytes.h"

namespace rollway::sources::relay {
namespace {

class RelayServer : public net::ServerProtocol {
 public:
  explicit RelayServer(net::ConnectionHandle& connection) : connection_(connection) {}

  bool consume(std::string_view& input) override {
    const bool took = in_handshake() || protocols::relay::starts_like_signal(input)
                          ? take_signal_and_reply(input)
                          : take_batch(input);
    return took && !input.empty();
  }

  bool in_handshake() const override { return limit_ == 0; }

  // To the end of this batch and through the next header, so that one read for each batch is enough.
  size_t read_size_hint(std::string_view rest) const override {
    return batch_size_ == 0 ? wire::kBatchHeaderSize : batch_size_ - rest.size() + wire::kBatchHeaderSize;
  }

  std::string keep_alive() const override {
    return in_handshake() ? "" : protocols::relay::encode_signal(protocols::relay::SignalType::kAlive);
  }

  std::string close_message(std::string_view reason) const override {
    return protocols::relay::encode_signal(protocols::relay::SignalType::kGoodbye, reason);
  }

  std::string reload_message() override {
    return in_handshake() || encode_limits(connection_.options()) == limits_ ? "" : welcome();
  }

 private:
  static std::string encode_limits(const Json& options) {
    std::string limits;
    wire::append_fixed<uint64_t>(options["max_size"].integer(), limits);
    wire::append_fixed<uint64_t>(options["idle_timeout"].integer(), limits);
    return limits;
  }

  bool take_signal_and_reply(std::string_view& input) {
    const std::optional<protocols::relay::Signal> signal = protocols::relay::take_signal(input);
    if (!signal) return false;
    if (signal->type !=
        (in_handshake() ? protocols::relay::SignalType::kHello : protocols::relay::SignalType::kAlive)) {
      throw Error("a signal of type {} came out of turn", static_cast<int>(signal->type));
    }
    connection_.send(in_handshake() ? welcome() : keep_alive());
    return true;
  }

  std::string welcome() {
    limit_ = std::max<size_t>(limit_, connection_.options()["max_size"].integer());
    limits_ = encode_limits(connection_.options());
    return protocols::relay::encode_signal(protocols::relay::SignalType::kWelcome, limits_);
  }

  bool take_batch(std::string_view& input) {
    if (input.size() < wire::kBatchHeaderSize) return false;
    batch_size_ = wire::read_batch_header(input, limit_).encoded_size;
    if (input.size() < batch_size_) return false;
    std::unique_ptr<Batch> batch = wire::decode_batch(input.substr(0, batch_size_), limit_);
    input.remove_prefix(std::exchange(batch_size_, 0));
    std::string count;
    wire::append_fixed(++batches_, count);
    connection_.emit(std::move(batch),
                     protocols::relay::encode_signal(protocols::relay::SignalType::kAck, count));
    return true;
  }

  net::ConnectionHandle& connection_;
  std::string limits_;
  // The most that the client was told: a batch may be on its way when a reload lowers the option.
  size_t limit_ = 0;
  size_t batch_size_ = 0;
  uint64_t batches_ = 0;
};

}  // namespace

std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection) {
  return std::make_unique<RelayServer>(connection);
}

std::unique_ptr<Source> make(const SourceSetup& setup) {
  return std::make_unique<net::ListeningSource>(setup, make_protocol);
}

}  // namespace rollway::sources::relay
