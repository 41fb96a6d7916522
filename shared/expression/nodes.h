#pragma once

#include <optional>
#include <string>

#include "shared/expression/function.h"
#include "shared/expression/node.h"
#include "shared/expression/short_text.h"

// The nodes that only the builder makes. Each group is a file in nodes/.
namespace rollway::expression {

// A node's input. Most are top-level fields, constants or the body, which it reads without a virtual call.
class Operand {
 public:
  explicit Operand(Datum constant) : source_(Source::kConstant), constant_(constant) {}
  explicit Operand(NodePtr node) : source_(Source::kNode), node_(std::move(node)) {}
  explicit Operand(std::string_view key) : source_(Source::kField), key_(key) {}
  static Operand body() { return Operand(Source::kBody); }

  [[gnu::always_inline]] Datum evaluate(Evaluation& evaluation) const {
    const Event& event = evaluation.event;
    if (source_ == Source::kField) {
      const Member* member = find_member(event.fields.members(), key_);
      return member != nullptr ? Datum::of_value(member->value) : Datum::missing();
    }
    if (source_ == Source::kBody) return event.has_body() ? Datum::of_string(event.body) : Datum::missing();
    return source_ == Source::kNode ? node_->evaluate(evaluation) : constant_;
  }

  std::optional<Datum> constant() const {
    return source_ == Source::kConstant ? std::optional(constant_) : std::nullopt;
  }
  NodePtr to_node() &&;

 private:
  enum class Source : uint8_t { kField, kBody, kNode, kConstant };

  explicit Operand(Source source) : source_(source) {}

  Source source_;
  std::string_view key_;
  NodePtr node_;
  Datum constant_ = Datum::null();
};

using Operands = std::vector<Operand>;

// access.cc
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
// `in` for a constant list.
NodePtr make_membership(Operand item, Datum list);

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
