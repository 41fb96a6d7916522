// OTLP. The first byte says what the rest is: a body in Protobuf or in JSON, or a client's requests.

#include "shared/catalog/sources/otlp.h"

#include "node/protocols/otlp/responses.h"
#include "node/sources/otlp/grpc_refusal.h"
#include "shared/compression/zlib_stream.h"
#include "tests/fuzz/conversation.h"
#include "tests/fuzz/target.h"
#include "tests/support/otlp.h"

namespace rollway {
namespace sources::otlp {
std::unique_ptr<net::ServerProtocol> make_protocol(net::ConnectionHandle& connection);
}
namespace {

using namespace otlp_test;

constexpr std::string_view kRequest = R"({"resourceLogs": [{"schemaUrl": "v1",
  "resource": {"attributes": [{"key": "host.name", "value": {"bytesValue": "aGk="}}],
               "entityRefs": [{"type": "host", "idKeys": ["host.name"]}]},
  "scopeLogs": [{"scope": {"name": "a", "droppedAttributesCount": 1}, "logRecords": [
    {"timeUnixNano": "1714979289123456789", "severityNumber": 9, "severityText": "INFO", "flags": 1,
     "traceId": "5b8efff798038103d269b633813fc60c", "body": {"stringValue": "a"}},
    {"body": {"kvlistValue": {"values": [{"key": "@map", "value": {"arrayValue": {"values": [
      {"intValue": 1e3}, {"doubleValue": "NaN"}, {"boolValue": true}, {}]}}}]}}}]}]}]})";

std::string post(std::string_view headers, std::string_view body) {
  return fmt::format("POST /v1/logs HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n{}", headers, body.size(), body);
}

void fuzz_body(std::string_view body, Encoding encoding) {
  protocols::otlp::decode_success(body, encoding);
  protocols::otlp::decode_status(body, encoding);
  const auto batch = receive(body, encoding);
  // Whatever the source takes, the sink sends as a request that holds as many records.
  const std::string sent = send(*batch);
  try {
    ROLLWAY_CHECK(sources::otlp::read_exported_events(sent, Encoding::kProtobuf, kGiB)->events.size() ==
                  batch->events.size());
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const std::string protobuf = send(*receive(kRequest, Encoding::kJson));
  return {"p" + protobuf, fmt::format("h{}{}", sources::otlp::kHttp2Preface, sources::otlp::http2_settings()),
          fmt::format("j{}", kRequest),
          "h" + post("Content-Type: application/json\r\n", kRequest) +
              post("Content-Type: application/x-protobuf\r\nContent-Encoding: deflate\r\n",
                   compression::Deflater(1).finish(protobuf))};
}

void fuzz(std::string_view input) {
  static const std::any kOptions =
      options_of<catalog::sources::OtlpOptions>(R"({"max_size": 65536, "timeout": 1000})");
  if (input.empty()) return;
  const std::string_view rest = input.substr(1);
  if (input[0] != 'h') return fuzz_body(rest, input[0] == 'j' ? Encoding::kJson : Encoding::kProtobuf);
  const std::string answers = FuzzedClient::converse(sources::otlp::make_protocol, kOptions, rest);
  if (answers.find("HTTP/1.1 4") != std::string::npos) throw Error(answers);
}

}  // namespace rollway
