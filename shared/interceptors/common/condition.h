#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared/interceptors/common/interceptor.h"
#include "shared/text/network.h"

namespace rollway::interceptors {

topology::TypeOf<Json> condition_type();
// Reports what the type cannot. `key` is where the condition stands in its component.
void check_condition(const Json& condition, const std::string& key, const topology::Findings& findings);

// A `when`: tests on one field or the body, and further conditions, all of which must hold.
class Condition {
 public:
  // Unknown is the answer that hangs on a pattern that hit its limit.
  enum class Truth { kFalse, kTrue, kUnknown };

  explicit Condition(const Json& options);

  Truth test(const Event& event, Context& context) const;
  bool is_light() const;
  // Whether it tests the value of a field that the event does not have.
  bool lacks_field(const Event& event) const;

 private:
  Truth test_value(Value value, Context& context) const;
  bool is_in_range(std::string_view text) const;

  FieldRef field_;
  std::optional<bool> exists_;
  // A bit for each Value::Kind that may pass.
  unsigned kinds_;
  std::vector<std::string> equals_;
  std::vector<std::string> contains_;
  std::vector<std::string> starts_with_;
  std::vector<std::string> ends_with_;
  std::vector<text::Regex> regexes_;
  std::vector<text::Network> networks_;
  std::optional<double> above_;
  std::optional<double> at_least_;
  std::optional<double> below_;
  std::optional<double> at_most_;
  std::vector<Condition> all_;
  std::vector<Condition> any_;
  std::vector<Condition> none_;
  bool tests_value_;
};

}  // namespace rollway::interceptors
