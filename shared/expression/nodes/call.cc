// The nodes that call a function or an operator.

#include <ranges>

#include "shared/base/error.h"
#include "shared/expression/nodes.h"

namespace rollway::expression {
namespace {

using namespace types;

// For an argument that has to be prepared for each event, such as a regex that is not constant.
constexpr size_t kPreparationCost = 20'000;

class FunctionCall : public Node {
 public:
  FunctionCall(std::vector<const Function*> overloads, Operands arguments,
               std::shared_ptr<const void> prepared)
      : overloads_(std::move(overloads)), arguments_(std::move(arguments)), prepared_(std::move(prepared)) {}

  Datum evaluate(Evaluation& evaluation) const override {
    std::array<Datum, kMaxArguments> values;  // NOLINT(*-member-init): only the first `count` are read
    size_t count = 0;
    for (const Operand& argument : arguments_) values[count++] = argument.evaluate(evaluation);
    return dispatch({values.data(), count}, evaluation);
  }

 protected:
  Datum run(const Function& function, std::span<const Datum> values, Evaluation& evaluation) const {
    if ((function.flags & Function::kLight) == 0) {
      size_t bytes = 0;
      for (const Datum value : values) bytes += value.is(kText | kDigits) ? value.size() : 0;
      if (!evaluation.charge_bytes(bytes)) return Evaluation::too_costly();
    }
    if (function.preparation != nullptr && !prepared_) return prepare_and_run(function, values, evaluation);
    return function.run({evaluation, values.data(), values.size(), prepared_.get()});
  }

  Datum dispatch(std::span<Datum> values, Evaluation& evaluation) const {
    for (size_t i = 0; i < values.size(); ++i) {
      if (!values[i].is_value()) return mismatch(values);
      if ((overloads_[0]->parameters[i] & kDigits) == 0) values[i] = evaluation.resolve(values[i]);
    }
    for (const Function* function : overloads_) {
      size_t fitting = 0;
      while (fitting < values.size() && values[fitting].is(function->parameters[fitting])) ++fitting;
      if (fitting == values.size()) return run(*function, values, evaluation);
    }
    return mismatch(values);
  }

  [[gnu::cold]] static Datum prepare_and_run(const Function& function, std::span<const Datum> values,
                                             Evaluation& evaluation) {
    if (!evaluation.charge(kPreparationCost)) return Evaluation::too_costly();
    try {
      const std::shared_ptr<const void> prepared = function.preparation->prepare(values);
      const Datum result = function.run({evaluation, values.data(), values.size(), prepared.get()});
      // A regex's limit names the pattern, which is about to be freed and may quote the event.
      return result.kind() == Kind::kFailure ? Datum::failure(result.reason()) : result;
    } catch (const Error&) {
      return Datum::failure(function.preparation->failure);
    }
  }

  // The result for arguments that fit no overload.
  [[gnu::noinline]] Datum mismatch(std::span<const Datum> values) const {
    Datum worst = Datum::null();
    for (const Datum value : values) worst = worse_of(worst, value.is(kNull) ? Datum::missing() : value);
    if (!worst.is_value()) return worst;
    Kinds given = 0;
    Kinds wanted = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      given |= bit_of(values[i].kind());
      for (const Function* function : overloads_) wanted |= function->parameters[i];
    }
    const bool has_text = (given & kString) != 0;
    if (has_text && (wanted & kNumber) != 0 && ((given & kNumber) != 0 || (wanted & kString) == 0))
      return Datum::failure("text was used as a number; convert it with int() or double()");
    if ((given & kNumber) != 0 && (wanted & kString) != 0 && (wanted & kNumber) == 0)
      return Datum::failure("a number was used as text; convert it with string()");
    return Datum::failure("a value has the wrong type for its operator or function");
  }

  std::vector<const Function*> overloads_;
  Operands arguments_;
  std::shared_ptr<const void> prepared_;
};

// The usual call, with at most two arguments of which one is not constant. The kind of that one picks the
// overload from a table.
template <size_t kInput>
class CallWithOneInput : public FunctionCall {
 public:
  [[gnu::cold]] explicit CallWithOneInput(FunctionCall&& call) : FunctionCall(std::move(call)) {
    if (count_ == 2) other_ = arguments_[1 - kInput].constant().value_or(other_);
    for (const Function* function : overloads_ | std::views::reverse) {
      if (count_ == 2 && !other_.is(function->parameters[1 - kInput])) continue;
      for (size_t kind = 0; kind <= static_cast<size_t>(Kind::kDigits); ++kind) {
        if ((function->parameters[kInput] & bit_of(static_cast<Kind>(kind))) == 0) continue;
        const bool is_charged = (function->flags & Function::kLight) == 0;
        if (is_charged) charged_ |= bit_of(static_cast<Kind>(kind)) & (kText | kDigits);
        runs_.at(kind) = function->run;
      }
    }
  }

  Datum evaluate(Evaluation& evaluation) const override {
    Datum input = input_.evaluate(evaluation);
    if (runs_[static_cast<size_t>(input.kind())] == nullptr) {
      input = evaluation.resolve(input);
      if (runs_[static_cast<size_t>(input.kind())] == nullptr)
        return mismatch({values_of(input).data(), count_});
    }
    if (input.is(charged_) && !evaluation.charge_bytes(input.size())) return Evaluation::too_costly();
    const std::array<Datum, 2> values = values_of(input);
    return runs_[static_cast<size_t>(input.kind())]({evaluation, values.data(), count_, prepared_.get()});
  }

 private:
  std::array<Datum, 2> values_of(Datum input) const {
    return kInput == 0 ? std::array{input, other_} : std::array{other_, input};
  }

  size_t count_ = arguments_.size();
  const Operand& input_ = arguments_[kInput];
  Datum other_ = Datum::null();
  Kinds charged_ = 0;  // the inputs whose size is charged for
  std::array<Datum (*)(const Call&), static_cast<size_t>(Kind::kFailure) + 1> runs_{};
};

// contains() with a short constant, which is the most common call in a condition.
class Contains : public FunctionCall {
 public:
  explicit Contains(FunctionCall&& call) : FunctionCall(std::move(call)) {}

  Datum evaluate(Evaluation& evaluation) const override {
    const Datum text = arguments_[0].evaluate(evaluation);
    if (text.kind() != Kind::kString) return mismatch(std::array{evaluation.resolve(text), part_});
    if (!evaluation.charge_bytes(text.size())) return Evaluation::too_costly();
    return Datum::of_bool(text.text().find(part_.text()) != std::string_view::npos);
  }

 private:
  Datum part_ = arguments_[1].constant().value_or(Datum::null());
};

}  // namespace

NodePtr make_call(std::vector<const Function*> overloads, Operands arguments,
                  std::shared_ptr<const void> prepared) {
  // A longer constant is charged for, which only the general call does.
  constexpr size_t kMaxFreeSize = 256;
  const auto is_free = [&arguments](size_t index) {
    const Datum constant = arguments[index].constant().value_or(Datum::missing());
    return constant.is(kAny) && (!constant.is(kText) || constant.size() <= kMaxFreeSize);
  };
  const bool is_ready = prepared || overloads[0]->preparation == nullptr;
  const bool has_first_input = is_ready && (arguments.size() == 1 || (arguments.size() == 2 && is_free(1)));
  const bool has_second_input = is_ready && arguments.size() == 2 && is_free(0);
  const Datum last = arguments.empty() ? Datum::null() : arguments.back().constant().value_or(Datum::null());
  const bool is_search =
      std::string_view(overloads[0]->name) == "contains" && last.is(kString) && last.size() <= kMaxShortPart;
  FunctionCall call(std::move(overloads), std::move(arguments), std::move(prepared));
  if (is_search) return std::make_unique<Contains>(std::move(call));
  if (has_first_input) return std::make_unique<CallWithOneInput<0>>(std::move(call));
  if (has_second_input) return std::make_unique<CallWithOneInput<1>>(std::move(call));
  return std::make_unique<FunctionCall>(std::move(call));
}

}  // namespace rollway::expression
