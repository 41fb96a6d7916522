#include "node/sources/otlp/grpc_refusal.h"

#include "node/protocols/otlp/responses.h"
#include "shared/wire/bytes.h"

namespace rollway::sources::otlp {
namespace {

enum class FrameType : uint8_t { kHeaders = 1, kSettings = 4, kGoAway = 7 };

constexpr size_t kFrameHeadSize = 9;
// A client sends a few short frames before its first call.
constexpr size_t kMaxSkippedSize = 4096;

std::string frame(FrameType type, char flags, uint32_t stream, std::string_view payload) {
  std::string bytes;
  wire::append_big_endian(payload.size() << 8 | static_cast<uint8_t>(type), bytes);
  bytes += flags;
  wire::append_big_endian(stream, bytes);
  return bytes.append(payload);
}

// HPACK's literal form, for texts whose length takes one byte.
std::string header(std::string_view name, std::string_view value) {
  static_assert(kGrpcAdvice.size() < 127);
  return (std::string{'\0', static_cast<char>(name.size())}.append(name) + static_cast<char>(value.size()))
      .append(value);
}

std::string refusal(uint32_t stream) {
  constexpr char kEndStreamAndHeaders = 1 | 4;
  // HTTP_1_1_REQUIRED would fit better, but gRPC's C library aborts the client's process on that code.
  constexpr uint32_t kNoError = 0;
  // The status is not gRPC's usual 200, which another HTTP/2 client would take for an acknowledgement.
  const std::string headers = header(":status", "505") + header("content-type", "application/grpc") +
                              header("grpc-status", std::to_string(protocols::otlp::Status::kUnimplemented)) +
                              header("grpc-message", kGrpcAdvice);
  std::string go_away;
  wire::append_big_endian(stream, go_away);
  wire::append_big_endian(kNoError, go_away);
  return frame(FrameType::kHeaders, kEndStreamAndHeaders, stream, headers) +
         frame(FrameType::kGoAway, 0, 0, go_away);
}

}  // namespace

std::string http2_settings() {
  constexpr char kAcknowledge = 1;
  return frame(FrameType::kSettings, 0, 0, "") + frame(FrameType::kSettings, kAcknowledge, 0, "");
}

std::optional<std::string> refuse_first_call(std::string_view frames) {
  for (size_t at = 0; at + kFrameHeadSize <= frames.size();) {
    const uint32_t size_and_type = wire::load_big_endian(frames.substr(at));
    if (static_cast<FrameType>(size_and_type & 0xFF) == FrameType::kHeaders)
      return refusal(wire::load_big_endian(frames.substr(at + 5)));
    at += kFrameHeadSize + (size_and_type >> 8);
    if (at > kMaxSkippedSize) return "";
  }
  return std::nullopt;
}

}  // namespace rollway::sources::otlp
