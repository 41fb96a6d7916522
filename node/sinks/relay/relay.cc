#include <algorithm>
#include <deque>

#include "node/protocols/relay/protocol.h"
#include "shared/base/text.h"
#include "shared/wire/batch_encoding.h"
#include "shared/wire/bytes.h"

namespace rollway::relay {
namespace {

constexpr size_t kLeastLimit = kKiB;
constexpr uint64_t kShortestPing = 100;
constexpr uint64_t kLongestPing = 20'000;

class RelaySpeaker : public Speaker {
 public:
  explicit RelaySpeaker(Compression compression) : compression_(compression) {}

  std::string greeting() override { return encode_signal(SignalType::kHello); }
  bool is_welcome() const override { return limit_ != 0; }

  std::vector<BatchPtr> split(const BatchPtr& batch) const override { return split_batch(batch, limit_); }

  std::string why_too_large(const Batch& part) const override {
    if (part.events.size() > 1 || weigh_batch(part) <= limit_) return "";
    return fmt::format(R"(the event takes {}, and the source's "max_size" is {})",
                       format_size(weigh_batch(part)), format_size(limit_));
  }

  std::string encode(const Batch& part) override {
    std::string bytes;
    encode_batch(part, compression_, bytes);
    unacknowledged_.push_back(part.events.size());
    return bytes;
  }

  std::optional<size_t> read_answer(std::string_view& input) override {
    const std::optional<Signal> signal = take_signal(input);
    if (!signal) return std::nullopt;
    if (signal->type == SignalType::kGoodbye) {
      throw Error("it closed the connection: {}", printable(signal->payload));
    }
    if (signal->type == SignalType::kAck) return take_ack(ByteReader(signal->payload).fixed<uint64_t>());
    if (signal->type == SignalType::kWelcome) {
      take_terms(ByteReader(signal->payload));
    } else if (signal->type != SignalType::kAlive || !is_welcome()) {
      throw Error("a signal of type {} came out of turn", static_cast<int>(signal->type));
    }
    return 0;
  }

  Millis ping_interval() const override { return ping_interval_; }
  std::string ping() const override { return encode_signal(SignalType::kAlive); }

 private:
  void take_terms(ByteReader terms) {
    const auto limit = terms.fixed<uint64_t>();
    if (limit < kLeastLimit) throw Error("it takes batches of only {} bytes", limit);
    ping_interval_ = Millis(std::clamp(terms.fixed<uint64_t>() / 3, kShortestPing, kLongestPing));
    limit_ = std::min<uint64_t>(limit, kLargestEncodedBatch);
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

  Compression compression_;
  size_t limit_ = 0;
  Millis ping_interval_{};
  uint64_t acknowledged_ = 0;
  std::deque<size_t> unacknowledged_;  // the events of each batch
};

}  // namespace

std::unique_ptr<Speaker> make_speaker(const Json& options) {
  const bool is_plain = options["compression"].text() == "none";
  return std::make_unique<RelaySpeaker>(is_plain ? Compression::kNone : Compression::kLz4);
}

}  // namespace rollway::relay
