// Nodes that read the event or a variable, or ask whether a value is there.

#include "shared/event/keys.h"
#include "shared/event/parsed_body.h"
#include "shared/expression/comparison.h"
#include "shared/expression/nodes.h"

namespace rollway::expression {
namespace {

using namespace types;

class Read : public Node {
 public:
  explicit Read(Operand operand) : operand_(std::move(operand)) {}
  Datum evaluate(Evaluation& evaluation) const override { return operand_.evaluate(evaluation); }

 private:
  Operand operand_;
};

class Message : public Node {
 public:
  Datum evaluate(Evaluation& evaluation) const override {
    const Event& event = evaluation.event;
    if (event.has_body() && !has_parsed_body(event)) return Datum::of_string(event.body);
    const Value* field = event.fields.find("message");
    return field != nullptr ? Datum::of_value(*field) : Datum::missing();
  }
};

class Local : public Node {
 public:
  explicit Local(size_t slot) : slot_(slot) {}
  Datum evaluate(Evaluation& evaluation) const override { return evaluation.locals[slot_]; }

 private:
  size_t slot_;
};

// `a.b.c`, where any run of the keys may also be one key with dots in it.
class Select : public Node {
 public:
  [[gnu::cold]] Select(NodePtr operand, std::span<const std::string_view> keys)
      : operand_(std::move(operand)) {
    for (const std::string_view key : keys) {
      joined_.append(key).append(".");
      starts_.push_back(joined_.size());
    }
  }

  Datum evaluate(Evaluation& evaluation) const override {
    return find(operand_ ? operand_->evaluate(evaluation) : Datum::of_value(evaluation.event.fields), 0,
                evaluation);
  }

 private:
  static Datum member_of(Datum map, std::string_view key, Evaluation& evaluation) {
    if (!map.is_view()) return find_in_map(map, Datum::of_string(key), evaluation);
    const std::span<const Member> members = map.viewed().members();
    const size_t index = index_of(members, key);
    evaluation.charge(1 + index / 4);
    return index < members.size() ? Datum::of_value(members[index].value) : Datum::missing();
  }

  Datum find(Datum parent, size_t first, Evaluation& evaluation) const {
    if (first + 1 == starts_.size() || !parent.is_value()) return parent;
    if (parent.is(kList)) return Datum::failure("a list has no fields; use [0], exists() or map() on it");
    Datum result = Datum::missing();
    if (!parent.is(kMap)) return result;
    for (size_t end = first + 1; end < starts_.size(); ++end) {
      const std::string_view key(joined_.data() + starts_[first], starts_[end] - starts_[first] - 1);
      const Datum found = find(member_of(parent, key, evaluation), end, evaluation);
      if (found.is_value()) return found;
      result = worse_of(result, found);
    }
    return result;
  }

  NodePtr operand_;
  std::string joined_;
  std::vector<size_t> starts_{0};  // of each key in `joined_`, and then its size
};

class Has : public Node {
 public:
  Has(Operand operand, bool takes_null) : operand_(std::move(operand)), takes_null_(takes_null) {}

  Datum evaluate(Evaluation& evaluation) const override {
    const Datum value = operand_.evaluate(evaluation);
    if (value.kind() == Kind::kFailure) return value;
    return Datum::of_bool(value.is_value() && (takes_null_ || !value.is(kNull)));
  }

 private:
  Operand operand_;
  bool takes_null_;
};

class OrValue : public Node {
 public:
  OrValue(Operand operand, NodePtr fallback) : operand_(std::move(operand)), fallback_(std::move(fallback)) {}

  Datum evaluate(Evaluation& evaluation) const override {
    const Datum value = operand_.evaluate(evaluation);
    return value.kind() == Kind::kMissing || value.is(kNull) ? fallback_->evaluate(evaluation) : value;
  }

 private:
  Operand operand_;
  NodePtr fallback_;
};

class Trace : public Node {
 public:
  Trace(NodePtr operand, std::string_view part) : operand_(std::move(operand)), part_(part) {}

  Datum evaluate(Evaluation& evaluation) const override {
    const Datum value = operand_->evaluate(evaluation);
    evaluation.show(part_, value);
    return value;
  }

 private:
  NodePtr operand_;
  std::string_view part_;
};

}  // namespace

NodePtr Operand::to_node() && { return node_ ? std::move(node_) : std::make_unique<Read>(std::move(*this)); }

NodePtr make_message() { return std::make_unique<Message>(); }
NodePtr make_local(size_t slot) { return std::make_unique<Local>(slot); }

NodePtr make_select(NodePtr operand, std::span<const std::string_view> keys) {
  return std::make_unique<Select>(std::move(operand), keys);
}

NodePtr make_has(Operand operand, bool takes_null) {
  return std::make_unique<Has>(std::move(operand), takes_null);
}

NodePtr make_or_value(Operand operand, Operand fallback) {
  return std::make_unique<OrValue>(std::move(operand), std::move(fallback).to_node());
}

NodePtr make_trace(Operand operand, std::string_view part) {
  return std::make_unique<Trace>(std::move(operand).to_node(), part);
}

}  // namespace rollway::expression
