// The nodes that call a function or an operator.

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
  [[gnu::always_inline]] Datum run(const Function& function, std::span<const Datum> values,
                                   Evaluation& evaluation) const {
    if ((function.flags & Function::kLight) == 0) {
      size_t bytes = 0;
      for (const Datum value : values) bytes += value.is(kText) ? value.size() : 0;
      if (!evaluation.charge_bytes(bytes)) return Evaluation::too_costly();
    }
    if (function.preparation != nullptr && !prepared_) return prepare_and_run(function, values, evaluation);
    return function.run({evaluation, values.data(), values.size(), prepared_.get()});
  }

  [[gnu::noinline]] Datum dispatch(std::span<Datum> values, Evaluation& evaluation) const {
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

  std::vector<const Function*> overloads_;
  Operands arguments_;

 private:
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

  std::shared_ptr<const void> prepared_;
};

// The usual call, without loops. It tries one overload, and leaves the others to dispatch().
template <size_t kCount>
class ShortCall : public FunctionCall {
 public:
  using FunctionCall::FunctionCall;

  Datum evaluate(Evaluation& evaluation) const override {
    std::array<Datum, kCount> values{arguments_[0].evaluate(evaluation)};
    if constexpr (kCount == 2) values[1] = arguments_[1].evaluate(evaluation);
    const bool fits = values.front().is(first_.parameters[0] & ~kOptional) &&
                      values.back().is(first_.parameters[kCount - 1] & ~kOptional);
    return fits ? run(first_, values, evaluation) : dispatch(values, evaluation);
  }

 private:
  const Function first_ = *overloads_[0];
};

}  // namespace

NodePtr make_call(std::vector<const Function*> overloads, Operands arguments,
                  std::shared_ptr<const void> prepared) {
  if (arguments.size() == 1)
    return std::make_unique<ShortCall<1>>(std::move(overloads), std::move(arguments), std::move(prepared));
  if (arguments.size() == 2)
    return std::make_unique<ShortCall<2>>(std::move(overloads), std::move(arguments), std::move(prepared));
  return std::make_unique<FunctionCall>(std::move(overloads), std::move(arguments), std::move(prepared));
}

}  // namespace rollway::expression
