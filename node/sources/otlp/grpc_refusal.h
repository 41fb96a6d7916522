#pragma once

#include <optional>
#include <string>
#include <string_view>

// Just enough HTTP/2 to fail a gRPC client's first call with a message. Many SDKs default to gRPC. A plain
// HTTP/1 error shows there only as a protocol error, and GOAWAY alone makes them reconnect without a pause.
namespace rollway::sources::otlp {

constexpr std::string_view kHttp2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
constexpr std::string_view kGrpcAdvice =
    "this port takes OTLP over HTTP/1.1, not gRPC or HTTP/2; set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf";

// What a client awaits after its preface.
std::string http2_settings();

// The last bytes to send, once the frames after the preface hold the start of a call.
std::optional<std::string> refuse_first_call(std::string_view frames);

}  // namespace rollway::sources::otlp
