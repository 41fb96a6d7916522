#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "shared/event/value.h"

namespace rollway::expression {

enum class Kind : uint8_t {
  kNull,
  kBool,
  kInt,
  kUint,
  kDouble,
  kString,
  kBytes,
  kList,
  kMap,
  kTimestamp,
  kDuration,
  kIp,
  kCidr,
  kType,
  // A number of the event, still as its text. Only what computes with it reads it, so a copy stays exact.
  kDigits,
  // These two stand in place of a value.
  kMissing,
  kFailure,
};

// A set of kinds: the type of an expression as far as it is known without an event.
using Kinds = uint16_t;

constexpr Kinds bit_of(Kind kind) { return static_cast<Kinds>(1U << static_cast<unsigned>(kind)); }

namespace types {
constexpr Kinds kNull = bit_of(Kind::kNull);
constexpr Kinds kBool = bit_of(Kind::kBool);
constexpr Kinds kInt = bit_of(Kind::kInt);
constexpr Kinds kUint = bit_of(Kind::kUint);
constexpr Kinds kDouble = bit_of(Kind::kDouble);
constexpr Kinds kString = bit_of(Kind::kString);
constexpr Kinds kBytes = bit_of(Kind::kBytes);
constexpr Kinds kList = bit_of(Kind::kList);
constexpr Kinds kMap = bit_of(Kind::kMap);
constexpr Kinds kTimestamp = bit_of(Kind::kTimestamp);
constexpr Kinds kDuration = bit_of(Kind::kDuration);
constexpr Kinds kIp = bit_of(Kind::kIp);
constexpr Kinds kCidr = bit_of(Kind::kCidr);
constexpr Kinds kType = bit_of(Kind::kType);
constexpr Kinds kDigits = bit_of(Kind::kDigits);

constexpr Kinds kNumber = kInt | kUint | kDouble;
constexpr Kinds kText = kString | kBytes;
constexpr Kinds kKey = kBool | kInt | kUint | kString;
constexpr Kinds kJson = kNull | kBool | kNumber | kString | kList | kMap;
constexpr Kinds kAny = kDigits - 1;
}  // namespace types

// CEL's name for a kind of value, such as "int".
std::string_view name_of(Kind kind);

// What a part of an expression gives: 16 bytes, which view the event, the expression or an arena.
class Datum {
 public:
  // Uninitialised, so that arrays of them cost nothing.
  Datum() = default;

  static Datum null() { return {Kind::kNull, uint64_t{0}}; }
  static Datum missing() { return {Kind::kMissing, uint64_t{0}}; }
  // `reason` is a literal.
  static Datum failure(const char* reason) { return {Kind::kFailure, reason, 0}; }
  // A regex has hit its limit. `pattern` lives as long as the expression.
  static Datum regex_limit(const std::string& pattern) { return {Kind::kFailure, &pattern, 1}; }

  static Datum of_bool(bool flag) { return {Kind::kBool, flag ? uint64_t{1} : 0}; }
  static Datum of_int(int64_t number) { return {Kind::kInt, static_cast<uint64_t>(number)}; }
  static Datum of_uint(uint64_t number) { return {Kind::kUint, number}; }
  static Datum of_double(double number) { return {Kind::kDouble, __builtin_bit_cast(uint64_t, number)}; }
  static Datum of_text(Kind kind, std::string_view text) { return {kind, text.data(), text.size()}; }
  static Datum of_string(std::string_view text) { return of_text(Kind::kString, text); }
  static Datum of_list(std::span<const Datum> items) { return {Kind::kList, items.data(), items.size()}; }
  // Keys and values alternate.
  static Datum of_map(std::span<const Datum> entries) {
    return {Kind::kMap, entries.data(), entries.size() / 2};
  }
  static Datum of_timestamp(int64_t seconds, uint32_t nanos) {
    return {Kind::kTimestamp, static_cast<uint64_t>(seconds), nanos};
  }
  static Datum of_duration(int64_t nanos) { return {Kind::kDuration, static_cast<uint64_t>(nanos)}; }
  static Datum of_type(Kind kind) { return {Kind::kType, static_cast<uint64_t>(kind)}; }

  // Lists and objects are viewed, not converted.
  [[gnu::always_inline]] static Datum of_value(const Value& value) {
    if (value.is_text()) return of_string(value.text());
    return value.kind() == Value::Kind::kNumber ? of_text(Kind::kDigits, value.text()) : of_other(value);
  }

  Kind kind() const { return static_cast<Kind>(shape_ & 0xFF); }
  bool is(Kinds kinds) const { return ((kinds >> (shape_ & 0x1F)) & 1) != 0; }
  bool is_value() const { return kind() < Kind::kMissing; }

  // Each of these is only for its own kinds.
  bool flag() const { return payload_.bits != 0; }
  // Also a timestamp's seconds since 1970, and a duration's nanoseconds.
  int64_t integer() const { return static_cast<int64_t>(payload_.bits); }
  uint64_t natural() const { return payload_.bits; }
  double real() const { return __builtin_bit_cast(double, payload_.bits); }
  uint32_t nanos() const { return size(); }
  // Of a string, bytes or digits. For an address its 4 or 16 bytes; for a range also one for the prefix.
  std::string_view text() const { return {static_cast<const char*>(payload_.data), size()}; }
  const char* reason() const {
    return size() == 0 ? static_cast<const char*>(payload_.data) : "the pattern hit its limit";
  }
  const std::string* limited_pattern() const {
    return size() == 0 ? nullptr : static_cast<const std::string*>(payload_.data);
  }

  // Bytes of text, items of a list, or entries of a map.
  size_t size() const { return shape_ >> 9; }
  // An item of a list, or the value of an entry of a map.
  Datum item(size_t index) const;
  Datum key(size_t index) const;

  // Whether it is a list or a map that views a Value, and that Value.
  bool is_view() const { return (shape_ & kViewBit) != 0; }
  Value viewed() const;

 private:
  static constexpr uint64_t kViewBit = 0x100;

  Datum(Kind kind, uint64_t bits, size_t size = 0)
      : payload_{.bits = bits}, shape_(size << 9 | static_cast<uint8_t>(kind)) {}
  Datum(Kind kind, const void* data, size_t size)
      : payload_{.data = data}, shape_(size << 9 | static_cast<uint8_t>(kind)) {}

  static Datum of_other(const Value& value);

  union {
    uint64_t bits;
    const void* data;
  } payload_;
  uint64_t shape_;
};

// Of two operands of which one or both have no value, the one to pass on. A failure outranks a missing field.
inline Datum worse_of(Datum a, Datum b) { return b.kind() > a.kind() ? b : a; }

// For read_short_number(): the digits before and after the point.
Datum read_fraction(int64_t whole, std::string_view fraction);

// Up to 15 digits, with or without a point among them, as an int or a double. Null for any other text.
[[gnu::always_inline]] inline Datum read_short_number(std::string_view text) {
  constexpr size_t kMaxSize = 15;
  if (text.size() - 1 >= kMaxSize) return Datum::null();
  int64_t digits = 0;
  for (const char& c : text) {
    const unsigned digit = static_cast<unsigned char>(c) - '0';
    if (digit > 9) return c == '.' ? read_fraction(digits, {&c + 1, text.end()}) : Datum::null();
    digits = 10 * digits + digit;
  }
  return Datum::of_int(digits);
}

// A decimal number as an int, else as a uint, else as a double. Null if `text` is not one.
Datum read_number(std::string_view text);

// Any kind of number, rounded if need be.
inline double as_double(Datum number) {
  if (number.kind() == Kind::kDouble) return number.real();
  return number.kind() == Kind::kInt ? static_cast<double>(number.integer())
                                     : static_cast<double>(number.natural());
}

}  // namespace rollway::expression
