// Hashes, and base64, hex, URL and JSON encodings.

#include <algorithm>

#include "shared/base/hash.h"
#include "shared/base/url.h"
#include "shared/codec/json_reader.h"
#include "shared/crypto/encoding.h"
#include "shared/event/json_writer.h"
#include "shared/expression/function.h"
#include "shared/expression/output.h"

namespace rollway::expression {
namespace {

using namespace types;

template <std::string (*kEncode)(std::string_view)>
Datum encode(const Call& call) {
  return call.evaluation.copy(Kind::kString, kEncode(call.text(0)));
}

std::string encode_url(std::string_view text) { return percent_encode(text); }

// As in a query, a plus is a space.
std::string decode_url(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decode(spaced);
}

// Takes either alphabet, with or without padding.
Datum decode_base64(const Call& call) {
  std::string text(call.text(0));
  for (int i = 0; i < 2 && text.ends_with('='); ++i) text.pop_back();
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  const std::optional<std::string> bytes = crypto::from_base64url(text);
  return bytes ? call.evaluation.copy(Kind::kBytes, *bytes) : Datum::failure("the text is not base64");
}

Datum decode_hex(const Call& call) {
  const std::optional<std::string> bytes = crypto::from_hex(call.text(0));
  return bytes ? call.evaluation.copy(Kind::kBytes, *bytes) : Datum::failure("the text is not hex");
}

Datum encode_json(const Call& call) {
  Value value;
  if (const char* reason = to_value(call[0], call.evaluation, value)) return Datum::failure(reason);
  if (call.evaluation.is_exhausted()) return Evaluation::too_costly();
  const std::string_view json = JsonWriter(call.evaluation.arena()).value(value);
  return call.evaluation.charge_bytes(json.size()) ? Datum::of_string(json) : Evaluation::too_costly();
}

Datum decode_json(const Call& call) {
  Evaluation& evaluation = call.evaluation;
  codec::JsonReader reader;
  const size_t room = (kMaxCost - evaluation.cost()) * kBytesPerCost;
  const std::optional<Value> value = reader.view(call.text(0), evaluation.arena(), room);
  if (!evaluation.charge_bytes(reader.parsed_size())) return Evaluation::too_costly();
  return value ? Datum::of_value(*value) : Datum::failure(reader.error());
}

constexpr auto kFunctions = std::to_array<Function>({
    {"sha256", kGlobal, {kText | kDigits}, kString, encode<sha256>},
    {"xxh3",
     kGlobal,
     {kText | kDigits},
     kUint,
     [](const Call& call) { return Datum::of_uint(checksum(call.text(0))); }},
    {"base64.encode", kGlobal, {kText}, kString, encode<crypto::to_base64>},
    {"base64.decode", kGlobal, {kString}, kBytes, decode_base64},
    {"hex.encode", kGlobal, {kText}, kString, encode<crypto::to_hex>},
    {"hex.decode", kGlobal, {kString}, kBytes, decode_hex},
    {"url.encode", kGlobal, {kText}, kString, encode<encode_url>},
    {"url.decode", kGlobal, {kString}, kString, encode<decode_url>},
    {"json.encode", kGlobal, {kAny | kDigits}, kString, encode_json},
    {"json.decode", kGlobal, {kText}, kJson, decode_json},
});

}  // namespace

std::span<const Function> encoding_functions() { return kFunctions; }

}  // namespace rollway::expression
