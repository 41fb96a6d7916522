// The functions of cel-go's math extension.

#include <cmath>
#include <limits>

#include "shared/expression/comparison.h"
#include "shared/expression/function.h"

namespace rollway::expression {
namespace {

using namespace types;

constexpr Kinds kInteger = kInt | kUint;

// `bits` as the kind of integer that `model` is.
Datum integer_like(Datum model, uint64_t bits) {
  return model.is(kInt) ? Datum::of_int(static_cast<int64_t>(bits)) : Datum::of_uint(bits);
}

template <Order kWanted>
Datum extreme(const Call& call) {
  const Datum list = call[0];
  if (!list.is(kList)) return list;
  if (!call.evaluation.charge(list.size())) return Evaluation::too_costly();
  Datum best = Datum::missing();
  for (size_t i = 0; i < list.size(); ++i) {
    const Datum item = call.evaluation.resolve(list.item(i));
    if (!item.is(kNumber))
      return Datum::failure("an item is not a number; convert it with int() or double()");
    if (i == 0 || compare_numbers(item, best) == kWanted) best = item;
  }
  return best;
}

Datum absolute(const Call& call) {
  if (call[0].is(kDouble)) return Datum::of_double(std::abs(call[0].real()));
  if (call[0].is(kUint)) return call[0];
  if (call[0].integer() == std::numeric_limits<int64_t>::min())
    return Datum::failure("the result does not fit in a 64-bit integer");
  return Datum::of_int(std::abs(call[0].integer()));
}

Datum sign(const Call& call) {
  const double number = as_double(call[0]);
  const int64_t sign = number > 0 ? 1 : number < 0 ? -1 : 0;
  if (!call[0].is(kDouble)) return integer_like(call[0], sign);
  return std::isnan(number) ? call[0] : Datum::of_double(static_cast<double>(sign));
}

template <bool kIsLeft>
Datum shift(const Call& call) {
  if (call[1].integer() < 0) return Datum::failure("a shift is negative");
  const uint64_t count = call[1].natural();
  return integer_like(call[0], count >= 64 ? 0
                               : kIsLeft   ? call[0].natural() << count
                                           : call[0].natural() >> count);
}

template <char kSymbol>
Datum combine_bits(const Call& call) {
  if (call[0].kind() != call[1].kind())
    return Datum::failure("an int was used with a uint; convert one of them");
  const uint64_t a = call[0].natural();
  const uint64_t b = call[1].natural();
  return integer_like(call[0], kSymbol == '&' ? a & b : kSymbol == '|' ? a | b : a ^ b);
}

// These take integers too, because JSON writers print 2.0 as 2.
double real(const Call& call) { return as_double(call[0]); }

constexpr auto kFunctions = std::to_array<Function>({
    {"math.greatest", kGlobal, {kNumber | kList}, kNumber, extreme<kGreater>},
    {"math.least", kGlobal, {kNumber | kList}, kNumber, extreme<kLess>},
    {"math.abs", kLightGlobal, {kNumber}, kNumber, absolute},
    {"math.sign", kLightGlobal, {kNumber}, kNumber, sign},
    {"math.ceil",
     kLightGlobal,
     {kNumber},
     kDouble,
     [](const Call& c) { return Datum::of_double(std::ceil(real(c))); }},
    {"math.floor",
     kLightGlobal,
     {kNumber},
     kDouble,
     [](const Call& c) { return Datum::of_double(std::floor(real(c))); }},
    {"math.round",
     kLightGlobal,
     {kNumber},
     kDouble,
     [](const Call& c) { return Datum::of_double(std::round(real(c))); }},
    {"math.trunc",
     kLightGlobal,
     {kNumber},
     kDouble,
     [](const Call& c) { return Datum::of_double(std::trunc(real(c))); }},
    {"math.sqrt",
     kLightGlobal,
     {kNumber},
     kDouble,
     [](const Call& c) { return Datum::of_double(std::sqrt(real(c))); }},
    {"math.isNaN",
     kLightGlobal,
     {kNumber},
     kBool,
     [](const Call& c) { return Datum::of_bool(std::isnan(real(c))); }},
    {"math.isInf",
     kLightGlobal,
     {kNumber},
     kBool,
     [](const Call& c) { return Datum::of_bool(std::isinf(real(c))); }},
    {"math.isFinite",
     kLightGlobal,
     {kNumber},
     kBool,
     [](const Call& c) { return Datum::of_bool(std::isfinite(real(c))); }},
    {"math.bitAnd", kLightGlobal, {kInteger, kInteger}, kInteger, combine_bits<'&'>},
    {"math.bitOr", kLightGlobal, {kInteger, kInteger}, kInteger, combine_bits<'|'>},
    {"math.bitXor", kLightGlobal, {kInteger, kInteger}, kInteger, combine_bits<'^'>},
    {"math.bitNot",
     kLightGlobal,
     {kInteger},
     kInteger,
     [](const Call& c) { return integer_like(c[0], ~c[0].natural()); }},
    {"math.bitShiftLeft", kLightGlobal, {kInteger, kInt}, kInteger, shift<true>},
    {"math.bitShiftRight", kLightGlobal, {kInteger, kInt}, kInteger, shift<false>},
});

}  // namespace

std::span<const Function> math_functions() { return kFunctions; }

}  // namespace rollway::expression
