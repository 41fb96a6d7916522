#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The bodies of OTLP/HTTP's responses.
namespace rollway::protocols::otlp {

constexpr std::string_view kLogsPath = "/v1/logs";

enum class Encoding { kProtobuf, kJson };

std::string_view content_type_of(Encoding encoding);
// Nothing for any other Content-Type.
std::optional<Encoding> encoding_of(std::string_view content_type);

// google.rpc.Status, which explains a failure.
struct Status {
  // gRPC's codes.
  static constexpr int32_t kInvalidArgument = 3;
  static constexpr int32_t kResourceExhausted = 8;
  static constexpr int32_t kUnimplemented = 12;
  static constexpr int32_t kInternal = 13;
  static constexpr int32_t kUnavailable = 14;
  static constexpr int32_t kUnauthenticated = 16;

  int32_t code = 0;
  std::string message;
};

// What an ExportLogsServiceResponse says. It is empty for a full success.
struct PartialSuccess {
  int64_t rejected = 0;
  std::string message;
};

std::string encode_success(Encoding encoding);
std::string encode_status(const Status& status, Encoding encoding);

// These give nothing for a body that is not such a message.
std::optional<PartialSuccess> decode_success(std::string_view body, Encoding encoding);
std::optional<Status> decode_status(std::string_view body, Encoding encoding);

}  // namespace rollway::protocols::otlp
