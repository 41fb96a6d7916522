#pragma once

#include <memory>
#include <vector>

#include "shared/expression/evaluation.h"

namespace rollway::expression {

// A part of the tree that is evaluated. It never changes, and any number of threads may evaluate it at once.
class Node {
 public:
  virtual ~Node() = default;

  virtual Datum evaluate(Evaluation& evaluation) const = 0;
};

using NodePtr = std::unique_ptr<const Node>;
using Nodes = std::vector<NodePtr>;

// `&&` and `||`. One operand that decides the result does so even if others have no value.
NodePtr make_and(Nodes operands);
NodePtr make_or(Nodes operands);
NodePtr make_not(NodePtr operand);

// What stands in place of a condition's result that is not a bool.
Datum not_a_bool(Datum result);

// A condition's result as a bool, or else why it has none.
inline Datum as_condition(Datum result, const Evaluation& evaluation) {
  if (result.kind() == Kind::kBool) return result;
  result = not_a_bool(result);
  return result.kind() == Kind::kMissing && evaluation.missing_is_false ? Datum::of_bool(false) : result;
}

}  // namespace rollway::expression
