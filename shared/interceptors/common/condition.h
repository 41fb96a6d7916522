#pragma once

#include <memory>
#include <string>
#include <vector>

#include "shared/expression/forward.h"
#include "shared/interceptors/common/options.h"

namespace rollway::interceptors {

// The type of a `when`: an expression, or an object of tests.
topology::TypeOf<Json> condition_type();
// Checks the rules that the type cannot express. `key` is the condition's path in its component.
void check_condition(const Json& condition, const std::string& key, const topology::Findings& findings);

// A `when` in either form. Both compile to one kind of tree.
class Condition {
 public:
  // kUnknown means that it failed, or that a regex hit its limit. Context::condition_failure says which.
  enum class Truth { kFalse, kTrue, kUnknown };

  // `step` is what it guards, if that is a step. That decides what `a != b` means without the field `a`.
  explicit Condition(const Json& options, const Interceptor* step = nullptr);
  Condition(Condition&&) noexcept;
  ~Condition();

  Truth test(const Event& event, Context& context) const;
  bool is_light() const { return is_light_; }
  // Whether it tests the value of a field that the event does not have.
  bool lacks_field(const Event& event) const;

 private:
  [[gnu::noinline]] Truth test_and_show(const Event& event, Context& context) const;
  [[gnu::noinline]] Truth truth_of(expression::Datum result, const Event& event, Context& context) const;

  std::unique_ptr<const expression::Expression> expression_;
  std::unique_ptr<const expression::Node> tests_;  // if there is no expression
  std::vector<FieldRef> tested_fields_;
  const expression::Node* root_;
  bool is_light_ = true;
  // The result if it holds only because a test of a missing field is negated.
  Truth negated_missing_ = Truth::kFalse;
};

}  // namespace rollway::interceptors
