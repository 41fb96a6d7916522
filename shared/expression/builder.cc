#include "shared/expression/builder.h"

#include <algorithm>

#include "shared/expression/nodes.h"
#include "shared/expression/plain_evaluation.h"
#include "shared/expression/source_error.h"

namespace rollway::expression {
namespace {

using Form = Syntax::Form;

// What it costs to evaluate the part once, apart from the size of its values.
size_t cost_of(const Syntax& part) {
  if (part.inputs == 0) return 1 + (part.end - std::min(part.start, part.end)) / (4 * kBytesPerCost);
  size_t cost = 1;
  for (const Syntax& child : part.children) cost += cost_of(child);
  return cost;
}

class Builder {
 public:
  Builder(std::string_view source, Arena& arena, bool is_traced)
      : source_(source), constants_(arena, no_event_), is_traced_(is_traced) {}

  NodePtr root(const Syntax& part) { return (part.inputs == 0 ? fold(part) : make(part)).to_node(); }

 private:
  // A constant part that has no value would leave every event without one, so it is refused.
  Operand fold(const Syntax& part) {
    const Operand built = make(part);
    const Datum value = built.evaluate(constants_);
    if (value.kind() == Kind::kFailure) throw SourceError(part.at, value.reason());
    if (!value.is_value()) throw SourceError(part.at, "this is missing for every event");
    return Operand(value);
  }

  // Only the largest constant parts are folded: in `false && 1 / 0 > 0`, the failure does not count. The
  // operands of `has` and `orValue` may be missing, and those of a Preparation are needed at once.
  Operand operand(const Syntax& parent, size_t index) {
    const Syntax& part = parent.children[index];
    const bool may_be_missing = index == 0 && (parent.form == Form::kHas || parent.form == Form::kOrValue);
    if (part.inputs == 0) {
      const bool is_needed = parent.inputs != 0 || preparation_of(parent) != nullptr;
      return is_needed && !may_be_missing ? fold(part) : make(part);
    }
    if (!is_traced_ || in_macro_ || part.end == 0) return make(part);
    return Operand(make_trace(make(part), source_.substr(part.start, part.end - part.start)));
  }

  NodePtr node(const Syntax& parent, size_t index) { return operand(parent, index).to_node(); }

  Operands operands(const Syntax& parent) {
    Operands all;
    for (size_t i = 0; i < parent.children.size(); ++i) all.push_back(operand(parent, i));
    return all;
  }

  Operand make(const Syntax& part) {
    if (part.form == Form::kLiteral) return Operand(part.literal);
    if (part.form == Form::kBody) return Operand::body();
    if (part.form != Form::kField || part.keys.size() > 1) return Operand(make_node(part));
    return part.keys[0] == "message" ? Operand(make_message()) : Operand(part.keys[0]);
  }

  NodePtr make_node(const Syntax& part) {
    if (part.form == Form::kLoop) return loop(part);
    Operands all = operands(part);
    const auto take = [&all](size_t index) { return std::move(all[index]); };
    switch (part.form) {
      case Form::kField:
        return make_select(nullptr, part.keys);
      case Form::kSelect:
        return make_select(take(0).to_node(), part.keys);
      case Form::kLocal:
        return make_local(part.slot);
      case Form::kList:
      case Form::kMap:
        return make_collection(part.form == Form::kList ? Kind::kList : Kind::kMap, std::move(all));
      case Form::kAnd:
      case Form::kOr: {
        Nodes nodes;
        for (Operand& one : all) nodes.push_back(std::move(one).to_node());
        return (part.form == Form::kAnd ? make_and : make_or)(std::move(nodes));
      }
      case Form::kNot:
        return make_not(take(0).to_node());
      case Form::kConditional:
        return make_conditional(take(0).to_node(), take(1), take(2));
      case Form::kComparison:
        return make_comparison(part.name, take(0), take(1));
      case Form::kHas:
        return make_has(take(0), part.name == "has");
      case Form::kOrValue:
        return make_or_value(take(0), take(1));
      case Form::kBind:
        return make_bind(part.slot, take(0), take(1).to_node());
      default:
        if (part.name == "in" && all[1].constant().value_or(Datum::null()).is(types::kList))
          return make_membership(take(0), all[1].evaluate(constants_));
        std::shared_ptr<const void> prepared = prepare(part, all);
        return make_call(part.overloads, std::move(all), std::move(prepared));
    }
  }

  NodePtr loop(const Syntax& part) {
    NodePtr range = node(part, 0);
    const size_t last = part.children.size() - 1;
    const bool is_map = part.name == "map";
    const bool was_in_macro = std::exchange(in_macro_, true);
    NodePtr test = !is_map || last == 2 ? node(part, 1) : nullptr;
    NodePtr transform = is_map ? node(part, last) : nullptr;
    in_macro_ = was_in_macro;
    const size_t item_cost = cost_of(part.children[1]) + (last == 2 ? cost_of(part.children[2]) : 0);
    return make_loop(part.name, part.slot, item_cost, std::move(range), std::move(test),
                     std::move(transform));
  }

  static const Preparation* preparation_of(const Syntax& part) {
    return part.overloads.empty() ? nullptr : part.overloads[0]->preparation;
  }

  static std::shared_ptr<const void> prepare(const Syntax& call, const Operands& arguments) {
    const Preparation* preparation = preparation_of(call);
    if (preparation == nullptr) return nullptr;
    std::vector<Datum> values;
    size_t at = call.at;
    for (size_t i = 0; i < arguments.size(); ++i) {
      values.push_back(arguments[i].constant().value_or(Datum::null()));
      if ((preparation->arguments >> i & 1) == 0) continue;
      if (at == call.at) at = call.children[i].start;
      if (values[i].is(types::kString)) continue;
      if (preparation->failure != nullptr) return nullptr;
      throw SourceError(call.children[i].start, "this must be constant text, such as 'UTC'");
    }
    try {
      return preparation->prepare(values);
    } catch (const Error& error) {
      throw SourceError(at, error.what());
    }
  }

  std::string_view source_;
  const Event no_event_;
  PlainEvaluation constants_;  // one cost limit for all constant parts
  bool is_traced_;
  bool in_macro_ = false;
};

}  // namespace

NodePtr build(const Syntax& tree, std::string_view source, Arena& arena, bool is_traced) {
  return Builder(source, arena, is_traced).root(tree);
}

bool is_light(const Syntax& tree) {
  // What a constant operand may cost each time that it is compared.
  constexpr size_t kMaxLightConstant = 512;
  const auto is_small = [](const Syntax& part) {
    return part.inputs == 0 && part.end - part.start <= kMaxLightConstant;
  };
  if (tree.inputs == 0) return true;
  if (tree.form == Form::kLoop || !std::ranges::all_of(tree.children, is_light)) return false;
  if (tree.form == Form::kComparison) {
    const auto is_scalar = [](const Syntax& part) {
      return (part.type & (types::kText | types::kList | types::kMap)) == 0;
    };
    return std::ranges::any_of(tree.children, is_small) || std::ranges::any_of(tree.children, is_scalar);
  }
  if (tree.form == Form::kCall && tree.name == "in") return is_small(tree.children[1]);
  return std::ranges::all_of(
      tree.overloads, [](const Function* function) { return (function->flags & Function::kLight) != 0; });
}

}  // namespace rollway::expression
