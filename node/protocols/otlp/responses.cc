#include "node/protocols/otlp/responses.h"

#include <protozero/pbf_writer.hpp>

#include "node/protocols/otlp/json_fields.h"
#include "node/protocols/otlp/message_reader.h"
#include "node/protocols/otlp/tags.h"
#include "shared/base/text.h"
#include "shared/codec/json_reader.h"
#include "shared/event/json_writer.h"
#include "shared/json/escape.h"

namespace rollway::protocols::otlp {
namespace {

// Both messages are a number and a text.
template <typename Message>
Message read_outcome(std::string_view bytes) {
  Message message;
  auto& [number, text] = message;
  for (MessageReader fields(bytes); fields.next();) {
    if (fields.tag() == tag::outcome::kNumber) number = static_cast<decltype(number)>(fields.varint());
    if (fields.tag() == tag::outcome::kMessage) text = fields.bytes();
  }
  return message;
}

JsonFields read_document(std::string_view text, Arena& arena) {
  const std::optional<Value> document = codec::JsonReader().read(text, arena);
  if (!document || !document->is_object()) throw Error("the body is not a JSON object");
  return {*document, ""};
}

}  // namespace

std::string_view content_type_of(Encoding encoding) {
  return encoding == Encoding::kJson ? "application/json" : "application/x-protobuf";
}

std::optional<Encoding> encoding_of(std::string_view content_type) {
  const std::string type = lower(trim(content_type.substr(0, content_type.find(';'))));
  if (type == content_type_of(Encoding::kJson)) return Encoding::kJson;
  if (type == content_type_of(Encoding::kProtobuf) || type == "application/protobuf")
    return Encoding::kProtobuf;
  return std::nullopt;
}

std::string encode_success(Encoding encoding) { return encoding == Encoding::kJson ? "{}" : ""; }

std::string encode_status(const Status& status, Encoding encoding) {
  if (encoding == Encoding::kJson) {
    Arena arena;
    return fmt::format(R"({{"code":{},"message":{}}})", status.code,
                       JsonWriter(arena).value(Value::of_text(status.message)));
  }
  // The message may quote a header, which need not be UTF-8.
  size_t replaced = 0;
  std::string body;
  protozero::pbf_writer message(body);
  message.add_int32(tag::outcome::kNumber, status.code);
  message.add_string(tag::outcome::kMessage, repair_utf8(status.message, replaced));
  return body;
}

std::optional<PartialSuccess> decode_success(std::string_view body, Encoding encoding) {
  try {
    if (encoding == Encoding::kJson) {
      Arena arena;
      const JsonFields partial = read_document(body, arena).message("partialSuccess");
      return PartialSuccess{partial.integer<int64_t>("rejectedLogRecords"),
                            std::string(partial.text("errorMessage"))};
    }
    PartialSuccess partial;
    for (MessageReader fields(body); fields.next();) {
      if (fields.tag() == tag::response::kPartialSuccess)
        partial = read_outcome<PartialSuccess>(fields.bytes());
    }
    return partial;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Status> decode_status(std::string_view body, Encoding encoding) {
  try {
    if (encoding == Encoding::kProtobuf) return read_outcome<Status>(body);
    Arena arena;
    const JsonFields status = read_document(body, arena);
    return Status{status.integer<int32_t>("code"), std::string(status.text("message"))};
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace rollway::protocols::otlp
