#include "shared/interceptors/common/condition.h"

#include <algorithm>

#include "shared/interceptors/common/chain.h"
#include "shared/interceptors/common/json_condition.h"
#include "shared/interceptors/common/step_evaluation.h"

namespace rollway::interceptors {
namespace {

using enum Condition::Truth;
using expression::Datum, expression::Expression, expression::Kind;

// What `env != 'dev'` gives for an event without `env`. False is safe for a step that may drop the event, and
// true for one that masks it. For a branch that does both, neither is.
Condition::Truth negated_missing_for(const Interceptor* step) {
  if (step == nullptr) return kFalse;
  const Chain* then = step->branch(true);
  if (then == nullptr) return step->traits().redacts ? kTrue : kFalse;
  if (!then->redacts()) return kFalse;
  return then->has_step_that(&Interceptor::Traits::is_filter) ? kUnknown : kTrue;
}

}  // namespace

topology::TypeOf<Json> condition_type() {
  topology::TypeOf<Json> type = json_condition_type();
  type.text_form = std::make_shared<topology::Type>(topology::Type::expression().checked(
      [](std::string_view text) { static_cast<void>(Expression(text, Expression::Use::kCondition)); }));
  return type;
}

void check_condition(const Json& condition, const std::string& key, const topology::Findings& findings) {
  if (!condition.is_text()) check_json_condition(condition, key, findings);
}

Condition::Condition(const Json& options, const Interceptor* step)
    : negated_missing_(negated_missing_for(step)) {
  if (options.is_text()) {
    expression_ = std::make_unique<Expression>(options.text(), Expression::Use::kCondition);
    root_ = &expression_->root();
    is_light_ = expression_->is_light();
    return;
  }
  JsonCondition compiled(options);
  tests_ = std::move(compiled.root);
  tested_fields_ = std::move(compiled.tested_fields);
  root_ = tests_.get();
  is_light_ = compiled.is_light;
}

Condition::Condition(Condition&&) noexcept = default;
Condition::~Condition() = default;

Condition::Truth Condition::test(const Event& event, Context& context) const {
  if (context.observer && expression_) return test_and_show(event, context);
  StepEvaluation evaluation(event, context);
  const Datum result = root_->evaluate(evaluation);
  if (result.kind() == Kind::kBool) return result.flag() ? kTrue : kFalse;
  return truth_of(result, evaluation.event, evaluation.context());
}

Condition::Truth Condition::test_and_show(const Event& event, Context& context) const {
  return truth_of(StepEvaluation(event, context).run(*expression_), event, context);
}

Condition::Truth Condition::truth_of(Datum result, const Event& event, Context& context) const {
  if (result.kind() == Kind::kBool) return result.flag() ? kTrue : kFalse;
  result = expression::not_a_bool(result);
  if (result.kind() == Kind::kMissing) {
    if (negated_missing_ == kFalse) return kFalse;
    StepEvaluation evaluation(event, context);
    evaluation.missing_is_false = true;
    result = expression::as_condition(root_->evaluate(evaluation), evaluation);
    if (result.is_value()) {
      if (!result.flag()) return kFalse;
      if (negated_missing_ == kTrue) return kTrue;
      result = Datum::failure("a field is missing, and the branch both masks and drops; test it with has()");
    }
  }
  context.condition_failure = report_failure(result, context);
  return kUnknown;
}

bool Condition::lacks_field(const Event& event) const {
  if (!expression_)
    return std::ranges::any_of(tested_fields_, [&event](const FieldRef& field) { return !field.get(event); });
  return expression_->lacks_input(event);
}

}  // namespace rollway::interceptors
