#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The protocol of schemas/relay.md: encoded batches one way, and small signals both ways.
namespace rollway::protocols::relay {

enum class SignalType : uint8_t { kHello = 1, kWelcome, kAck, kAlive, kGoodbye };

struct Signal {
  SignalType type;
  std::string_view payload;
};

std::string encode_signal(SignalType type, std::string_view payload = "");
// Whether these bytes can be the start of a signal.
bool starts_like_signal(std::string_view input);
// Takes a signal from the front of `input`, if it is whole. Throws Error for anything else.
std::optional<Signal> take_signal(std::string_view& input);

}  // namespace rollway::protocols::relay
