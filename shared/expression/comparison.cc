#include "shared/expression/comparison.h"

#include <cmath>

#include "shared/event/keys.h"

namespace rollway::expression {
namespace {

using namespace types;

// Holds every int and every uint.
using Wide = __int128;

Wide widen(Datum number) { return number.is(kInt) ? Wide{number.integer()} : Wide{number.natural()}; }

Order compare_with_double(Wide a, double b) {
  if (std::isnan(b)) return kUnordered;
  if (std::abs(b) > 0x1p65) return b > 0 ? kLess : kGreater;
  const double whole = std::trunc(b);
  const Order order = order_of(a, static_cast<Wide>(whole));
  return order != kSame ? order : order_of(whole, b);
}

// `text` as the kind of value that `other` is, if it spells one.
Datum read_like(Datum text, Datum other, Evaluation& evaluation) {
  if (!text.is(kString)) return text;
  if (other.is(kBool) && (text.text() == "true" || text.text() == "false"))
    return Datum::of_bool(text.text() == "true");
  if (!other.is(kNumber)) return text;
  evaluation.charge_bytes(text.size());
  const Datum number = read_number(text.text());
  return number.is(kNumber) ? number : text;
}

bool has_same_entries(Datum a, Datum b, Evaluation& evaluation) {
  for (size_t i = 0; i < a.size(); ++i) {
    if (!evaluation.charge(1)) return false;
    const bool is_in_place = a.is(kList) || is_same(a.key(i), b.key(i), evaluation);
    const Datum other = is_in_place ? b.item(i) : find_in_map(b, a.key(i), evaluation);
    if (!other.is_value() || !is_same(a.item(i), other, evaluation)) return false;
  }
  return true;
}

}  // namespace

Order compare_numbers(Datum a, Datum b) {
  if (!a.is(kDouble))
    return b.is(kDouble) ? compare_with_double(widen(a), b.real()) : order_of(widen(a), widen(b));
  if (b.is(kDouble)) return std::isunordered(a.real(), b.real()) ? kUnordered : order_of(a.real(), b.real());
  const Order reversed = compare_with_double(widen(b), a.real());
  return reversed == kLess ? kGreater : reversed == kGreater ? kLess : reversed;
}

bool is_same(Datum a, Datum b, Evaluation& evaluation) {
  a = evaluation.resolve(a);
  b = evaluation.resolve(b);
  if (a.is(kNumber) && b.is(kNumber)) return compare_numbers(a, b) == kSame;
  if (a.kind() != b.kind() || a.size() != b.size()) return false;
  if (a.is(kText | kIp | kCidr)) return evaluation.charge_bytes(a.size()) && same_key(a.text(), b.text());
  return a.is(kList | kMap) ? has_same_entries(a, b, evaluation) : a.natural() == b.natural();
}

bool is_equal(Datum a, Datum b, Evaluation& evaluation) {
  a = evaluation.resolve(a);
  b = evaluation.resolve(b);
  return is_same(read_like(a, b, evaluation), read_like(b, a, evaluation), evaluation);
}

Order compare(Datum a, Datum b, Evaluation& evaluation) {
  a = evaluation.resolve(a);
  b = read_like(evaluation.resolve(b), a, evaluation);
  a = read_like(a, b, evaluation);
  if (a.is(kNumber) && b.is(kNumber)) return compare_numbers(a, b);
  if (a.kind() != b.kind()) return kIncomparable;
  if (a.is(kText)) {
    evaluation.charge_bytes(std::min(a.size(), b.size()));
    return order_of(a.text().compare(b.text()), 0);
  }
  if (!a.is(kBool | kTimestamp | kDuration)) return kIncomparable;
  return a.integer() != b.integer() ? order_of(a.integer(), b.integer()) : order_of(a.nanos(), b.nanos());
}

Datum find_in_list(Datum list, Datum wanted, Evaluation& evaluation) {
  wanted = evaluation.resolve(wanted);
  // Text is read as a number once, not for each item.
  const Datum number = read_like(wanted, Datum::of_int(0), evaluation);
  for (size_t i = 0; i < list.size() && evaluation.charge(1); ++i) {
    const Datum item = list.item(i);
    const bool are_ints = number.kind() == Kind::kInt && item.kind() == Kind::kInt;
    if (are_ints ? number.integer() == item.integer() : is_equal(wanted, item, evaluation))
      return Datum::of_bool(true);
  }
  return evaluation.is_exhausted() ? Evaluation::too_costly() : Datum::of_bool(false);
}

Datum find_in_map(Datum map, Datum key, Evaluation& evaluation) {
  if (!evaluation.charge(map.size() / 4)) return Evaluation::too_costly();
  for (size_t i = 0; i < map.size(); ++i) {
    if (is_same(map.key(i), key, evaluation)) return map.item(i);
  }
  return evaluation.is_exhausted() ? Evaluation::too_costly() : Datum::missing();
}

}  // namespace rollway::expression
