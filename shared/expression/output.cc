#include "shared/expression/output.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "shared/base/clip.h"
#include "shared/crypto/encoding.h"
#include "shared/event/json_writer.h"
#include "shared/event/objects.h"
#include "shared/expression/plain_evaluation.h"
#include "shared/text/civil_time.h"

namespace rollway::expression {
namespace {

using namespace types;

constexpr uint32_t kNanosPerSecond = 1'000'000'000;
// As for parsed JSON.
constexpr size_t kMaxNesting = 64;

char* write_text(std::string_view text, char* out) { return std::copy(text.begin(), text.end(), out); }

// Nothing for 0, and otherwise a point and the digits up to the last that is not 0.
char* write_fraction(uint32_t nanos, char* out) {
  if (nanos == 0) return out;
  *out++ = '.';
  out = text::write_digits(static_cast<int>(nanos), 9, out);
  while (out[-1] == '0') --out;
  return out;
}

char* write_double(double number, char* out, char* limit) {
  if (std::isnan(number)) return write_text("NaN", out);
  if (std::isinf(number)) return write_text(number > 0 ? "Infinity" : "-Infinity", out);
  const double size = std::abs(number);
  if (size >= 1 && size < 1e15 && static_cast<double>(static_cast<int64_t>(number)) == number)
    return std::to_chars(out, limit, static_cast<int64_t>(number)).ptr;
  const bool is_plain = size == 0 || (size >= 1e-6 && size < 1e21);
  return std::to_chars(out, limit, number,
                       is_plain ? std::chars_format::fixed : std::chars_format::scientific)
      .ptr;
}

char* write_duration(int64_t nanos, char* out, char* limit) {
  if (nanos < 0) *out++ = '-';
  const uint64_t size = nanos < 0 ? -static_cast<uint64_t>(nanos) : nanos;
  out = std::to_chars(out, limit, size / kNanosPerSecond).ptr;
  return write_text("s", write_fraction(size % kNanosPerSecond, out));
}

char* write_address(Datum value, char* out, char* limit) {
  const std::string_view bytes = value.text();
  ::inet_ntop(bytes.size() < 16 ? AF_INET : AF_INET6, bytes.data(), out, limit - out);
  out += std::strlen(out);
  if (value.is(kIp)) return out;
  *out++ = '/';
  return std::to_chars(out, limit, static_cast<uint64_t>(static_cast<uint8_t>(bytes.back()))).ptr;
}

char* write_scalar(Datum value, char* out, char* limit) {
  constexpr size_t kWholeSecondsSize = 19;
  switch (value.kind()) {
    case Kind::kInt:
      return std::to_chars(out, limit, value.integer()).ptr;
    case Kind::kUint:
      return std::to_chars(out, limit, value.natural()).ptr;
    case Kind::kDouble:
      return write_double(value.real(), out, limit);
    case Kind::kTimestamp:
      text::write_iso_time(value.integer() * 1000, out);
      return write_text("Z", write_fraction(value.nanos(), out + kWholeSecondsSize));
    case Kind::kDuration:
      return write_duration(value.integer(), out, limit);
    case Kind::kBool:
      return write_text(value.flag() ? "true" : "false", out);
    case Kind::kType:
      return write_text(name_of(static_cast<Kind>(value.natural())), out);
    default:
      return write_address(value, out, limit);
  }
}

class ValueMaker {
 public:
  explicit ValueMaker(Evaluation& evaluation) : evaluation_(evaluation) {}

  Value make(Datum datum, size_t depth) {
    if (depth > 0 && !evaluation_.charge(1 + (datum.is(kText | kDigits) ? datum.size() / kBytesPerCost : 0)))
      return fail(Evaluation::too_costly().reason());
    switch (datum.kind()) {
      case Kind::kNull:
        return {};
      case Kind::kBool:
        return Value::of_flag(datum.flag());
      case Kind::kString:
        return Value::of_text(datum.text());
      case Kind::kDigits:
        return Value::of_number(datum.text());
      case Kind::kBytes:
        evaluation_.charge_bytes(datum.size());
        return Value::of_text(evaluation_.arena().copy(crypto::to_base64(datum.text())));
      case Kind::kList:
      case Kind::kMap:
        return collection(datum, depth);
      default:
        return scalar(datum);
    }
  }

  const char* failure = nullptr;

 private:
  Value fail(const char* reason) {
    failure = reason;
    return {};
  }

  Value scalar(Datum datum) {
    if (datum.is(kDouble) && !std::isfinite(datum.real()))
      return fail("the result is infinite or not a number, which JSON cannot hold");
    Arena& arena = evaluation_.arena();
    char* const start = arena.allocate(sizeof(TextBuffer));
    char* const limit = start + sizeof(TextBuffer);
    char* end = write_scalar(datum, start, limit);
    // A double stays one for the next step, and for a store that takes a field's type from its first value.
    if (datum.is(kDouble) && std::none_of(start, end, [](char c) { return c == '.' || c == 'e'; }))
      end = write_text(".0", end);
    arena.shrink(limit, end);
    return datum.is(kNumber) ? Value::of_number({start, end}) : Value::of_text({start, end});
  }

  Value collection(Datum datum, size_t depth) {
    if (depth == 0 && datum.is_view()) return datum.viewed();
    if (depth >= kMaxNesting) return fail("the result nests more than 64 deep");
    if (datum.is_view()) {
      // Only to count its size and depth.
      for (size_t i = 0; i < datum.size() && failure == nullptr; ++i) {
        if (datum.is(kMap)) make(datum.key(i), depth + 1);
        make(datum.item(i), depth + 1);
      }
      return datum.viewed();
    }
    Arena& arena = evaluation_.arena();
    if (datum.is(kList)) {
      const std::span items(arena.allocate_array<Value>(datum.size()), datum.size());
      for (size_t i = 0; i < items.size() && failure == nullptr; ++i)
        items[i] = make(datum.item(i), depth + 1);
      return Value::of_list(items);
    }
    const std::span members(arena.allocate_array<Member>(datum.size()), datum.size());
    for (size_t i = 0; i < members.size() && failure == nullptr; ++i)
      members[i] = {make(datum.key(i), depth + 1).text(), make(datum.item(i), depth + 1)};
    // The keys 1 and '1' become one.
    return failure == nullptr ? object_of(members, arena) : Value();
  }

  Evaluation& evaluation_;
};

}  // namespace

std::string_view text_of(Datum value, TextBuffer& buffer) {
  if (value.is(kText | kDigits)) return value.text();
  return {buffer.data(), write_scalar(value, buffer.data(), buffer.data() + buffer.size())};
}

const char* to_value(Datum datum, Evaluation& evaluation, Value& value) {
  ValueMaker maker(evaluation);
  value = maker.make(datum, 0);
  return maker.failure;
}

std::string describe(Datum datum) {
  constexpr size_t kMaxShown = 200;
  if (datum.kind() == Kind::kMissing) return "missing";
  if (datum.kind() == Kind::kFailure) return std::string("a failure: ") + datum.reason();
  if (TextBuffer buffer; datum.is(kDouble) && !std::isfinite(datum.real()))
    return std::string(text_of(datum, buffer));
  Arena arena;
  const Event no_event;
  PlainEvaluation evaluation(arena, no_event);
  Value value;
  if (const char* reason = to_value(datum, evaluation, value)) return std::string("not shown: ") + reason;
  const std::string_view json = JsonWriter(arena).value(value);
  return std::string(clip(json, kMaxShown)) + (json.size() > kMaxShown ? "..." : "");
}

}  // namespace rollway::expression
