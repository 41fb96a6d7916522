#include "node/protocols/relay/protocol.h"

#include "shared/base/hash.h"
#include "shared/wire/bytes.h"

namespace rollway::protocols::relay {
namespace {

constexpr std::string_view kMagic = "\xF7RWR";
constexpr uint8_t kVersion = 1;
constexpr size_t kChecksumOffset = 8;
constexpr size_t kHeaderSize = 16;
constexpr size_t kMaxPayloadSize = 1024;

uint64_t checksum_of(std::string_view header, std::string_view payload) {
  return checksum(payload, checksum(header.substr(0, kChecksumOffset)));
}

}  // namespace

std::string encode_signal(SignalType type, std::string_view payload) {
  payload = payload.substr(0, kMaxPayloadSize);
  std::string bytes(kMagic);
  wire::append_fixed(kVersion, bytes);
  wire::append_fixed(static_cast<uint8_t>(type), bytes);
  wire::append_fixed<uint16_t>(payload.size(), bytes);
  wire::append_fixed(checksum_of(bytes, payload), bytes);
  return bytes.append(payload);
}

bool starts_like_signal(std::string_view input) { return kMagic.starts_with(input.substr(0, kMagic.size())); }

std::optional<Signal> take_signal(std::string_view& input) {
  if (input.starts_with("\x16\x03") || input.starts_with("\x15\x03")) {
    throw Error(R"(the peer speaks TLS and this end does not; give both ends "tls" or neither)");
  }
  if (!starts_like_signal(input)) throw Error("the peer does not speak the relay protocol; check the port");
  if (input.size() < kHeaderSize) return std::nullopt;

  wire::ByteReader reader(input.substr(kMagic.size()));
  const auto version = reader.fixed<uint8_t>();
  const auto type = static_cast<SignalType>(reader.fixed<uint8_t>());
  const auto size = reader.fixed<uint16_t>();
  const auto expected = reader.fixed<uint64_t>();
  if (version != kVersion) {
    throw Error("the peer uses relay version {}, and this end version {}; upgrade the older end", version,
                kVersion);
  }
  if (size > kMaxPayloadSize) throw Error("a signal is longer than {} bytes", kMaxPayloadSize);
  if (reader.rest().size() < size) return std::nullopt;
  const std::string_view payload = reader.take(size);
  if (checksum_of(input, payload) != expected) throw Error("a signal is damaged: its checksum is wrong");
  input = reader.rest();
  return Signal{type, payload};
}

}  // namespace rollway::protocols::relay
