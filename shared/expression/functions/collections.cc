// Operators and functions on lists and maps.

#include "shared/expression/comparison.h"
#include "shared/expression/function.h"

namespace rollway::expression {
namespace {

using namespace types;

Datum item_at(const Call& call) {
  const double index = as_double(call[1]);
  if (index != __builtin_trunc(index)) return Datum::failure("an index is not a whole number");
  if (index < 0) return Datum::failure("an index is negative; write list[size(list) - 1] for the last item");
  return index < static_cast<double>(call[0].size()) ? call[0].item(static_cast<size_t>(index))
                                                     : Datum::missing();
}

Datum in_map(const Call& call) {
  const Datum found = find_in_map(call[1], call[0], call.evaluation);
  return found.kind() == Kind::kFailure ? found : Datum::of_bool(found.is_value());
}

Datum concatenate(const Call& call) {
  const size_t size = call[0].size() + call[1].size();
  Datum* const items = call.evaluation.allocate_items(size);
  if (items == nullptr) return Evaluation::too_costly();
  for (size_t i = 0; i < size; ++i)
    items[i] = i < call[0].size() ? call[0].item(i) : call[1].item(i - call[0].size());
  return Datum::of_list({items, size});
}

Datum slice(const Call& call) {
  const uint64_t start = call[1].natural();
  const uint64_t end = call[2].natural();
  if (start > end || end > call[0].size()) return Datum::failure("a range is outside the list");
  Datum* const items = call.evaluation.allocate_items(end - start);
  if (items == nullptr) return Evaluation::too_costly();
  for (size_t i = start; i < end; ++i) items[i - start] = call[0].item(i);
  return Datum::of_list({items, end - start});
}

constexpr auto kFunctions = std::to_array<Function>({
    {"[]", kLightGlobal, {kList, kNumber}, kAny, item_at},
    {"[]",
     kGlobal,
     {kMap, kKey | kDouble},
     kAny,
     [](const Call& call) { return find_in_map(call[0], call[1], call.evaluation); }},
    {"in",
     kGlobal,
     {kAny, kList},
     kBool,
     [](const Call& call) { return find_in_list(call[1], call[0], call.evaluation); }},
    {"in", kGlobal, {kAny, kMap}, kBool, in_map},
    {"+", kGlobal, {kList, kList}, kList, concatenate},
    {"size",
     kLightGlobal | kMethod,
     {kList | kMap | kBytes},
     kInt,
     [](const Call& call) { return Datum::of_int(static_cast<int64_t>(call[0].size())); }},
    {"slice", kMethod, {kList, kInt, kInt}, kList, slice},
});

}  // namespace

std::span<const Function> collection_functions() { return kFunctions; }

}  // namespace rollway::expression
