#pragma once

#include <optional>
#include <string>

#include "shared/event/keys.h"
#include "shared/expression/function.h"
#include "shared/expression/node.h"

// The nodes that only the builder makes. Each group is a file in nodes/.
namespace rollway::expression {

// A node's input. Most are constants or top-level fields, which it reads without a call.
class Operand {
 public:
  explicit Operand(Datum constant) : constant_(constant) {}
  explicit Operand(NodePtr node) : node_(std::move(node)) {}
  explicit Operand(std::string_view key) : key_(key) {}

  [[gnu::always_inline]] Datum evaluate(Evaluation& evaluation) const {
    if (key_.empty()) return node_ ? node_->evaluate(evaluation) : constant_;
    const std::span<const Member> members = evaluation.event.fields.members();
    for (const Member& member : members) {
      if (same_key(member.key, key_)) return Datum::of_value(member.value);
    }
    return Datum::missing();
  }

  std::optional<Datum> constant() const {
    return node_ || !key_.empty() ? std::nullopt : std::optional(constant_);
  }
  NodePtr to_node() &&;

 private:
  std::string_view key_;
  NodePtr node_;
  Datum constant_ = Datum::null();
};

using Operands = std::vector<Operand>;

// access.cc
NodePtr make_body();
// The body, or the field `message`, as the `json` codec would choose.
NodePtr make_message();
NodePtr make_local(size_t slot);
// Without an operand, the keys are those of the event.
NodePtr make_select(NodePtr operand, std::span<const std::string_view> keys);
// With `takes_null`, a null counts as present.
NodePtr make_has(Operand operand, bool takes_null);
NodePtr make_or_value(Operand operand, Operand fallback);
// Shows the operand's value as that of `part`.
NodePtr make_trace(Operand operand, std::string_view part);

// logic.cc
NodePtr make_conditional(NodePtr condition, Operand then, Operand otherwise);
NodePtr make_comparison(std::string_view symbol, Operand left, Operand right);

// collections.cc
NodePtr make_collection(Kind kind, Operands items);
NodePtr make_bind(size_t slot, Operand value, NodePtr body);
// Each item costs `item_cost`. `test` is null for a `map` without one, and `transform` for all but `map`.
NodePtr make_loop(std::string_view macro, size_t slot, size_t item_cost, NodePtr range, NodePtr test,
                  NodePtr transform);

// call.cc. `prepared` is null unless the overloads' Preparation has been run.
NodePtr make_call(std::vector<const Function*> overloads, Operands arguments,
                  std::shared_ptr<const void> prepared);

}  // namespace rollway::expression
