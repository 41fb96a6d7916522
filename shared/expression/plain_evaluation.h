#pragma once

#include <optional>

#include "shared/expression/evaluation.h"

namespace rollway::expression {

// For work outside a step, such as evaluating the constant parts of an expression.
class PlainEvaluation final : public Evaluation {
 public:
  PlainEvaluation(Arena& arena, const Event& event) : Evaluation(event, &arena) {}

  text::Matcher& matcher() override { return matcher_ ? *matcher_ : matcher_.emplace(&usage_); }
  int64_t received() const override { return 0; }

 private:
  text::RegexUsage usage_;
  std::optional<text::Matcher> matcher_;
};

}  // namespace rollway::expression
