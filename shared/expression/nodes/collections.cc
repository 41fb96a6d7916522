// Nodes that make lists and maps, and the macros that have a variable.

#include "shared/expression/comparison.h"
#include "shared/expression/nodes.h"

namespace rollway::expression {
namespace {

using namespace types;

class Collection : public Node {
 public:
  Collection(Kind kind, Operands items) : kind_(kind), items_(std::move(items)) {}

  Datum evaluate(Evaluation& evaluation) const override {
    Datum* const items = evaluation.allocate_items(items_.size());
    if (items == nullptr) return Evaluation::too_costly();
    Datum absent = Datum::null();
    for (size_t i = 0; i < items_.size(); ++i) {
      items[i] = items_[i].evaluate(evaluation);
      if (!items[i].is_value()) absent = worse_of(absent, items[i]);
    }
    if (!absent.is_value()) return absent;
    return kind_ == Kind::kList ? Datum::of_list({items, items_.size()})
                                : map_of({items, items_.size()}, evaluation);
  }

 private:
  static Datum map_of(std::span<Datum> entries, Evaluation& evaluation) {
    for (size_t i = 0; i < entries.size(); i += 2) {
      entries[i] = evaluation.resolve(entries[i]);
      if (!entries[i].is(kKey))
        return Datum::failure("a map's key is not a string, an int, a uint or a bool");
      const Datum earlier = find_in_map(Datum::of_map(entries.first(i)), entries[i], evaluation);
      if (earlier.is_value()) return Datum::failure("a map has the same key twice");
      if (earlier.kind() == Kind::kFailure) return earlier;
    }
    return Datum::of_map(entries);
  }

  Kind kind_;
  Operands items_;
};

class Bind : public Node {
 public:
  Bind(size_t slot, NodePtr value, NodePtr body)
      : slot_(slot), value_(std::move(value)), body_(std::move(body)) {}

  Datum evaluate(Evaluation& evaluation) const override {
    evaluation.locals[slot_] = value_->evaluate(evaluation);
    return body_->evaluate(evaluation);
  }

 private:
  size_t slot_;
  NodePtr value_;
  NodePtr body_;
};

class Loop : public Node {
 public:
  enum class Macro { kAll, kExists, kExistsOne, kCollect };

  Loop(Macro macro, size_t slot, size_t item_cost, NodePtr range, NodePtr test, NodePtr transform)
      : macro_(macro),
        slot_(slot),
        item_cost_(item_cost),
        range_(std::move(range)),
        test_(std::move(test)),
        transform_(std::move(transform)) {}

  Datum evaluate(Evaluation& evaluation) const override {
    const Datum range = range_->evaluate(evaluation);
    if (!range.is_value()) return range;
    if (range.is(kNull)) return Datum::missing();
    if (!range.is(kList | kMap))
      return Datum::failure("a macro was given a value that is not a list or a map");
    return macro_ == Macro::kAll || macro_ == Macro::kExists ? quantify(range, evaluation)
                                                             : collect(range, evaluation);
  }

 private:
  // Sets the variable to an item, and tests it.
  Datum test(Datum range, size_t index, Evaluation& evaluation) const {
    // An item may read top-level fields, which do not charge for themselves.
    if (!evaluation.charge(item_cost_ * (1 + evaluation.event.fields.members().size() / 64)))
      return Evaluation::too_costly();
    evaluation.locals[slot_] = range.is(kList) ? range.item(index) : range.key(index);
    return test_ ? as_condition(test_->evaluate(evaluation), evaluation) : Datum::of_bool(true);
  }

  // Like `&&` or `||` over the items.
  Datum quantify(Datum range, Evaluation& evaluation) const {
    const bool decisive = macro_ == Macro::kExists;
    Datum result = Datum::of_bool(!decisive);
    for (size_t i = 0; i < range.size(); ++i) {
      const Datum holds = test(range, i, evaluation);
      if (holds.is_value() && holds.flag() == decisive) return holds;
      if (evaluation.is_exhausted()) return Evaluation::too_costly();
      result = worse_of(result, holds);
    }
    return result;
  }

  Datum collect(Datum range, Evaluation& evaluation) const {
    const bool only_counts = macro_ == Macro::kExistsOne;
    Datum* const items = only_counts ? nullptr : evaluation.allocate_items(range.size());
    size_t count = 0;
    for (size_t i = 0; i < range.size(); ++i) {
      const Datum holds = test(range, i, evaluation);
      if (!holds.is_value()) return holds;
      if (!holds.flag()) continue;
      const Datum item = transform_ ? transform_->evaluate(evaluation) : evaluation.locals[slot_];
      if (!item.is_value()) return item;
      if (items != nullptr) items[count] = item;
      ++count;
    }
    return only_counts ? Datum::of_bool(count == 1) : Datum::of_list({items, count});
  }

  Macro macro_;
  size_t slot_;
  size_t item_cost_;
  NodePtr range_;
  NodePtr test_;
  NodePtr transform_;
};

}  // namespace

NodePtr make_collection(Kind kind, Operands items) {
  return std::make_unique<Collection>(kind, std::move(items));
}

NodePtr make_bind(size_t slot, Operand value, NodePtr body) {
  return std::make_unique<Bind>(slot, std::move(value).to_node(), std::move(body));
}

NodePtr make_loop(std::string_view macro, size_t slot, size_t item_cost, NodePtr range, NodePtr test,
                  NodePtr transform) {
  using enum Loop::Macro;
  const Loop::Macro kind = macro == "all"          ? kAll
                           : macro == "exists"     ? kExists
                           : macro == "exists_one" ? kExistsOne
                                                   : kCollect;
  return std::make_unique<Loop>(kind, slot, item_cost, std::move(range), std::move(test),
                                std::move(transform));
}

}  // namespace rollway::expression
