#pragma once

#include "shared/expression/evaluation.h"

// Equality and order of values. All of these charge for their work, and mean nothing past the cost limit.
namespace rollway::expression {

// Each is a bit, so that an operator is the set of those for which it holds. kUnordered is for NaN.
enum Order : uint8_t { kLess = 1, kSame = 2, kGreater = 4, kUnordered = 8, kIncomparable = 16 };

template <typename T>
Order order_of(T a, T b) {
  return a < b ? kLess : a == b ? kSame : kGreater;
}

// Exact for every mix of int, uint and double.
Order compare_numbers(Datum a, Datum b);

// CEL's equality: values of different types differ, except for numbers.
bool is_same(Datum a, Datum b, Evaluation& evaluation);

// `==` and `<`. Parsers make text of everything, so these two also read text as a number or a bool, if it is
// one and the other operand is too.
bool is_equal(Datum a, Datum b, Evaluation& evaluation);
Order compare(Datum a, Datum b, Evaluation& evaluation);

// Whether an item is_equal() to `wanted`, as a bool.
Datum find_in_list(Datum list, Datum wanted, Evaluation& evaluation);
// The value for `key`, or missing.
Datum find_in_map(Datum map, Datum key, Evaluation& evaluation);

}  // namespace rollway::expression
