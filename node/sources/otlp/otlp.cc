#include "shared/catalog/sources/otlp.h"

#include "node/net/http/request_body.h"
#include "node/net/server/listening_source.h"
#include "node/sources/common/post_protocol.h"
#include "node/sources/otlp/exported_events.h"
#include "node/sources/otlp/grpc_refusal.h"

namespace rollway::sources::otlp {
namespace {

using catalog::sources::OtlpOptions;
using namespace protocols::otlp;

int32_t code_of(int status) {
  switch (status) {
    case 401:
      return Status::kUnauthenticated;
    case 404:
    case 405:
    case 501:
      return Status::kUnimplemented;
    case 413:
      return Status::kResourceExhausted;
    case 503:
      return Status::kUnavailable;
    default:
      return Status::kInvalidArgument;
  }
}

void check_path(std::string_view target) {
  const std::string_view path = target.substr(0, target.find('?'));
  if (path == kLogsPath) return;
  for (const std::string_view signal : {"traces", "metrics", "profiles"}) {
    if (!path.starts_with("/v1") || !path.ends_with(signal)) continue;
    throw net::HttpError(404,
                         "this source takes only logs, at {}; send {} elsewhere, or turn their exporter off",
                         kLogsPath, signal);
  }
  throw net::HttpError(404, "there is nothing at {}; post logs to {}", quote(path), kLogsPath);
}

class OtlpServer : public PostProtocol {
 public:
  explicit OtlpServer(net::ConnectionHandle& connection)
      : PostProtocol(connection, connection.options<OtlpOptions>().posts, "POST") {}

  bool consume(std::string_view& input) override {
    if (version_ == Version::kUnknown && input.starts_with(kHttp2Preface)) {
      version_ = Version::kHttp2;
      input.remove_prefix(kHttp2Preface.size());
      connection_.send(http2_settings());
    } else if (version_ == Version::kUnknown && !kHttp2Preface.starts_with(input)) {
      version_ = Version::kHttp1;
    }
    if (version_ == Version::kHttp2) refuse_http2(input);
    return version_ == Version::kHttp1 && PostProtocol::consume(input);
  }

 private:
  enum class Version { kUnknown, kHttp1, kHttp2 };

  void refuse_http2(std::string_view frames) {
    std::optional<std::string> refusal = refuse_first_call(frames);
    if (!refusal) return;
    connection_.send(std::move(*refusal));
    throw Error(std::string(kGrpcAdvice));
  }

  const catalog::PostOptions& post_options() const override {
    return connection_.options<OtlpOptions>().posts;
  }

  void note_head(const net::HttpRequest& request) override {
    encoding_ = encoding_of(request.header("content-type")).value_or(Encoding::kJson);
  }

  void check_head(const net::HttpRequest& request) const override {
    const std::string_view type = request.header("content-type");
    if (lower(type).starts_with("application/grpc")) throw net::HttpError(415, std::string(kGrpcAdvice));
    check_path(request.target);
    if (request.method != "POST") throw net::HttpError(405, "send logs with POST");
    if (!encoding_of(type)) {
      throw net::HttpError(415, "the Content-Type {} is not OTLP's; send {} or {}", quote(type),
                           content_type_of(Encoding::kProtobuf), content_type_of(Encoding::kJson));
    }
    net::check_body_headers(request);
  }

  std::unique_ptr<Batch> read_events(net::HttpRequest request, size_t limit) const override {
    return read_exported_events(net::take_decompressed_body(request, limit), encoding_, limit);
  }

  Content content(int status, std::string_view why) const override {
    return {content_type_of(encoding_), status == 200
                                            ? encode_success(encoding_)
                                            : encode_status({code_of(status), std::string(why)}, encoding_)};
  }

  Version version_ = Version::kUnknown;
  // That of the last head, or JSON, which a person can read, if that was neither. A client may be timed out
  // before its first head is read.
  Encoding encoding_ = Encoding::kProtobuf;
};

}  // namespace

std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection) {
  return std::make_unique<OtlpServer>(connection);
}

std::unique_ptr<Source> make(const SourceSetup& setup) {
  return std::make_unique<net::ListeningSource>(setup, setup.options<OtlpOptions>(), make_protocol);
}

}  // namespace rollway::sources::otlp
