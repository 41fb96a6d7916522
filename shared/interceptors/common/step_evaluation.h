#pragma once

#include "shared/expression/expression.h"
#include "shared/expression/output.h"
#include "shared/interceptors/common/interceptor.h"

namespace rollway::interceptors {

// The evaluation of an expression within a step: it shares the event's limits on regexes.
class StepEvaluation final : public expression::Evaluation {
 public:
  // Without `arena`, results last only as long as this object.
  StepEvaluation(const Event& event, Context& context, Arena* arena = nullptr)
      : Evaluation(event, arena), context_(context) {}

  // With an observer, it also shows the values of the expression and its parts.
  expression::Datum run(const expression::Expression& expression) {
    return context_.observer ? run_traced(expression) : expression.root().evaluate(*this);
  }

  Context& context() const { return context_; }
  text::Matcher& matcher() override { return context_.matcher(); }
  int64_t received() const override { return context_.batch.received; }

  [[gnu::cold]] void show(std::string_view part, expression::Datum value) override {
    for (const ShownValue& shown : context_.shown) {
      if (shown.expression == part) return;
    }
    context_.shown.push_back({std::string(part), expression::describe(value)});
  }

 private:
  [[gnu::cold, gnu::noinline]] expression::Datum run_traced(const expression::Expression& expression) {
    const expression::Datum result = expression.traced_root().evaluate(*this);
    show(expression.source(), result);
    return result;
  }

  Context& context_;
};

// Gives the context an expression's failure, and returns kFail or kLimit.
inline Result report_failure(expression::Datum failure, Context& context) {
  const std::string* pattern = failure.limited_pattern();
  return pattern != nullptr ? context.hit_limit(*pattern) : context.fail(failure.reason());
}

}  // namespace rollway::interceptors
