// Nodes that compare values and combine conditions.

#include "shared/expression/comparison.h"
#include "shared/expression/nodes.h"

namespace rollway::expression {
namespace {

using namespace types;

// `||` if true is what decides it, and `&&` if false is.
class Junction : public Node {
 public:
  Junction(Nodes operands, bool decisive) : operands_(std::move(operands)), decisive_(decisive) {}

  Datum evaluate(Evaluation& evaluation) const override {
    Datum result = Datum::of_bool(!decisive_);
    for (const NodePtr& operand : operands_) {
      const Datum value = operand->evaluate(evaluation);
      if (value.kind() != Kind::kBool) {
        result = worse_of(result, not_a_bool(value));
      } else if (value.flag() == decisive_) {
        return value;
      }
    }
    return result;
  }

 private:
  Nodes operands_;
  bool decisive_;
};

class Not : public Node {
 public:
  explicit Not(NodePtr operand) : operand_(std::move(operand)) {}

  Datum evaluate(Evaluation& evaluation) const override {
    const Datum value = as_condition(operand_->evaluate(evaluation), evaluation);
    return value.kind() == Kind::kBool ? Datum::of_bool(!value.flag()) : value;
  }

 private:
  NodePtr operand_;
};

class Conditional : public Node {
 public:
  Conditional(NodePtr condition, Operand then, Operand otherwise)
      : condition_(std::move(condition)), then_(std::move(then)), otherwise_(std::move(otherwise)) {}

  Datum evaluate(Evaluation& evaluation) const override {
    const Datum value = as_condition(condition_->evaluate(evaluation), evaluation);
    return value.kind() == Kind::kBool ? (value.flag() ? then_ : otherwise_).evaluate(evaluation) : value;
  }

 private:
  NodePtr condition_;
  Operand then_;
  Operand otherwise_;
};

constexpr uint8_t kDifferent = kLess | kGreater | kUnordered;

class Comparison : public Node {
 public:
  // `holds` has the Orders for which it is true.
  Comparison(uint8_t holds, Operand left, Operand right)
      : holds_(holds), left_(std::move(left)), right_(std::move(right)) {}

  Datum evaluate(Evaluation& evaluation) const override {
    const Datum left = left_.evaluate(evaluation);
    return decide(left, right_.evaluate(evaluation), evaluation);
  }

 protected:
  Datum result_of(Order order) const { return Datum::of_bool((holds_ & order) != 0); }

  [[gnu::noinline]] Datum decide(Datum a, Datum b, Evaluation& evaluation) const {
    if (!a.is_value() || !b.is_value()) {
      const Datum absent = worse_of(a, b);
      const bool holds =
          holds_ == kDifferent && evaluation.missing_is_false && absent.kind() == Kind::kMissing;
      return holds ? Datum::of_bool(true) : absent;
    }
    const bool is_equality = holds_ == kSame || holds_ == kDifferent;
    const Order order = !is_equality                 ? compare(a, b, evaluation)
                        : is_equal(a, b, evaluation) ? kSame
                                                     : kUnordered;
    if (evaluation.is_exhausted()) return Evaluation::too_costly();
    if (order != kIncomparable) return result_of(order);
    if (a.is(kNull) || b.is(kNull)) return Datum::missing();
    const bool has_number = a.is(kNumber | kDigits) || b.is(kNumber | kDigits);
    return Datum::failure(has_number && (a.is(kString) || b.is(kString))
                              ? "text that is not a number was compared with a number"
                              : "the values have types that cannot be put in order");
  }

  uint8_t holds_;
  Operand left_;
  Operand right_;
};

// Most conditions are one of the next three.
class ComparisonWithNumber : public Comparison {
 public:
  ComparisonWithNumber(uint8_t holds, Operand left, Datum constant)
      : Comparison(holds, std::move(left), Operand(constant)), constant_(constant) {}

  Datum evaluate(Evaluation& evaluation) const override {
    const Datum left = left_.evaluate(evaluation);
    const Datum number = left.is(kString | kDigits) ? read_short_number(left.text()) : left;
    if (number.kind() == Kind::kInt && constant_.kind() == Kind::kInt)
      return result_of(order_of(number.integer(), constant_.integer()));
    return number.is(kNumber) ? result_of(compare_numbers(number, constant_))
                              : decide(left, constant_, evaluation);
  }

 private:
  Datum constant_;
};

// Longer text is charged for when it is compared.
constexpr size_t kMaxShortText = 256;

class EqualityWithString : public Comparison {
 public:
  EqualityWithString(uint8_t holds, Operand left, Datum constant)
      : Comparison(holds, std::move(left), Operand(constant)), constant_(constant) {}

  Datum evaluate(Evaluation& evaluation) const override {
    const Datum left = left_.evaluate(evaluation);
    if (left.kind() != Kind::kString) return decide(left, constant_, evaluation);
    return result_of(same_text(left.text(), constant_.text()) ? kSame : kUnordered);
  }

 private:
  Datum constant_;
};

class Membership : public Node {
 public:
  [[gnu::cold]] Membership(Operand item, Datum list) : item_(std::move(item)), list_(list) {
    for (size_t i = 0; i < list.size(); ++i) {
      const Datum one = list.item(i);
      if (one.is(kString) && one.size() <= kMaxShortText) texts_.push_back(one.text());
    }
    has_only_texts_ = texts_.size() == list.size();
  }

  Datum evaluate(Evaluation& evaluation) const override {
    const Datum item = item_.evaluate(evaluation);
    if (item.kind() != Kind::kString || !has_only_texts_)
      return item.is_value() ? find_in_list(list_, item, evaluation) : item;
    evaluation.charge(list_.size());
    for (const std::string_view text : texts_) {
      if (same_text(item.text(), text)) return Datum::of_bool(true);
    }
    return Datum::of_bool(false);
  }

 private:
  Operand item_;
  Datum list_;
  std::vector<std::string_view> texts_;
  bool has_only_texts_ = false;
};

}  // namespace

Datum not_a_bool(Datum result) {
  if (!result.is_value()) return result;
  if (result.is(kNull)) return Datum::missing();
  return Datum::failure("a condition is not true or false; compare the value, or use has() or bool()");
}

NodePtr make_and(Nodes operands) {
  return operands.size() == 1 ? std::move(operands[0])
                              : std::make_unique<Junction>(std::move(operands), false);
}

NodePtr make_or(Nodes operands) {
  return operands.size() == 1 ? std::move(operands[0])
                              : std::make_unique<Junction>(std::move(operands), true);
}

NodePtr make_not(NodePtr operand) { return std::make_unique<Not>(std::move(operand)); }

NodePtr make_conditional(NodePtr condition, Operand then, Operand otherwise) {
  return std::make_unique<Conditional>(std::move(condition), std::move(then), std::move(otherwise));
}

NodePtr make_membership(Operand item, Datum list) {
  return std::make_unique<Membership>(std::move(item), list);
}

NodePtr make_comparison(std::string_view symbol, Operand left, Operand right) {
  uint8_t holds = symbol[0] == '<' ? kLess : symbol[0] == '>' ? kGreater : 0;
  if (symbol.ends_with('=')) holds |= symbol == "!=" ? kDifferent : uint8_t{kSame};
  const Datum constant = right.constant().value_or(Datum::null());
  if (constant.is(kNumber)) return std::make_unique<ComparisonWithNumber>(holds, std::move(left), constant);
  if (constant.is(kString) && constant.size() <= kMaxShortText && (holds == kSame || holds == kDifferent))
    return std::make_unique<EqualityWithString>(holds, std::move(left), constant);
  return std::make_unique<Comparison>(holds, std::move(left), std::move(right));
}

}  // namespace rollway::expression
