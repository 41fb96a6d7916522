// The operators + - * / and % on numbers.

#include <limits>

#include "shared/expression/function.h"

namespace rollway::expression {
namespace {

using namespace types;

Datum overflow() { return Datum::failure("the result does not fit in a 64-bit integer"); }

Datum datum_of(int64_t number) { return Datum::of_int(number); }
Datum datum_of(uint64_t number) { return Datum::of_uint(number); }

template <char kSymbol, typename T>
Datum on_integers(T a, T b) {
  T result = 0;
  if constexpr (kSymbol == '+') return __builtin_add_overflow(a, b, &result) ? overflow() : datum_of(result);
  if constexpr (kSymbol == '-') return __builtin_sub_overflow(a, b, &result) ? overflow() : datum_of(result);
  if constexpr (kSymbol == '*') return __builtin_mul_overflow(a, b, &result) ? overflow() : datum_of(result);
  if (b == 0) return Datum::failure("division by zero");
  if (std::is_signed_v<T> && a == std::numeric_limits<T>::min() && b == static_cast<T>(-1)) return overflow();
  return datum_of(kSymbol == '/' ? a / b : a % b);
}

template <char kSymbol>
Datum on_ints(const Call& call) {
  return on_integers<kSymbol>(call[0].integer(), call[1].integer());
}

// Also for an int beside a uint, which is how a field's number above 2^63 is read.
template <char kSymbol>
Datum on_uints(const Call& call) {
  if ((call[0].is(kInt) && call[0].integer() < 0) || (call[1].is(kInt) && call[1].integer() < 0))
    return Datum::failure("a negative int was used with a uint; convert one with int() or double()");
  return on_integers<kSymbol>(call[0].natural(), call[1].natural());
}

// Also for an integer beside a double: JSON writers print 2.0 as 2, so a field may be either.
template <char kSymbol>
Datum on_doubles(const Call& call) {
  const double a = as_double(call[0]);
  const double b = as_double(call[1]);
  return Datum::of_double(kSymbol == '+' ? a + b : kSymbol == '-' ? a - b : kSymbol == '*' ? a * b : a / b);
}

Datum negate(const Call& call) {
  return call[0].is(kDouble) ? Datum::of_double(-call[0].real())
                             : on_integers<'-'>(int64_t{0}, call[0].integer());
}

constexpr uint8_t kMixed = kLightGlobal | Function::kLenient;
constexpr Kinds kInteger = kInt | kUint;

constexpr auto kFunctions = std::to_array<Function>({
    {"+", kLightGlobal, {kInt, kInt}, kInt, on_ints<'+'>},
    {"-", kLightGlobal, {kInt, kInt}, kInt, on_ints<'-'>},
    {"*", kLightGlobal, {kInt, kInt}, kInt, on_ints<'*'>},
    {"/", kLightGlobal, {kInt, kInt}, kInt, on_ints<'/'>},
    {"%", kLightGlobal, {kInt, kInt}, kInt, on_ints<'%'>},
    {"+", kLightGlobal, {kDouble, kDouble}, kDouble, on_doubles<'+'>},
    {"-", kLightGlobal, {kDouble, kDouble}, kDouble, on_doubles<'-'>},
    {"*", kLightGlobal, {kDouble, kDouble}, kDouble, on_doubles<'*'>},
    {"/", kLightGlobal, {kDouble, kDouble}, kDouble, on_doubles<'/'>},
    {"+", kLightGlobal, {kUint, kUint}, kUint, on_uints<'+'>},
    {"-", kLightGlobal, {kUint, kUint}, kUint, on_uints<'-'>},
    {"*", kLightGlobal, {kUint, kUint}, kUint, on_uints<'*'>},
    {"/", kLightGlobal, {kUint, kUint}, kUint, on_uints<'/'>},
    {"%", kLightGlobal, {kUint, kUint}, kUint, on_uints<'%'>},
    {"+", kMixed, {kInteger, kInteger}, kUint, on_uints<'+'>},
    {"-", kMixed, {kInteger, kInteger}, kUint, on_uints<'-'>},
    {"*", kMixed, {kInteger, kInteger}, kUint, on_uints<'*'>},
    {"/", kMixed, {kInteger, kInteger}, kUint, on_uints<'/'>},
    {"%", kMixed, {kInteger, kInteger}, kUint, on_uints<'%'>},
    {"+", kMixed, {kNumber, kNumber}, kDouble, on_doubles<'+'>},
    {"-", kMixed, {kNumber, kNumber}, kDouble, on_doubles<'-'>},
    {"*", kMixed, {kNumber, kNumber}, kDouble, on_doubles<'*'>},
    {"/", kMixed, {kNumber, kNumber}, kDouble, on_doubles<'/'>},
    {"-", kLightGlobal, {kInt}, kInt, negate},
    {"-", kLightGlobal, {kDouble}, kDouble, negate},
});

}  // namespace

std::span<const Function> arithmetic_functions() { return kFunctions; }

}  // namespace rollway::expression
