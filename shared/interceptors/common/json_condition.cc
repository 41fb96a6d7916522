#include "shared/interceptors/common/json_condition.h"

#include <algorithm>
#include <array>

#include "shared/base/digits.h"
#include "shared/expression/short_text.h"
#include "shared/text/network.h"

namespace rollway::interceptors {
namespace {

using expression::Datum, expression::Evaluation, expression::NodePtr, expression::Nodes;

bool is_nesting(std::string_view key) { return key == "all" || key == "any" || key == "not"; }

bool tests_value(const Json& options) {
  return std::ranges::any_of(options.members(), [](const JsonMember& member) {
    return member.key != "field" && member.key != "exists" && member.key != "is" && !is_nesting(member.key);
  });
}

constexpr unsigned bit_of(Value::Kind kind) { return 1U << static_cast<unsigned>(kind); }

unsigned kinds_of(const std::vector<std::string>& names) {
  // In the order of Value::Kind.
  constexpr auto kNames = std::to_array<std::string_view>({"", "flag", "number", "text", "list", "object"});
  unsigned kinds = names.empty() ? ~0U : 0;
  for (const std::string& name : names) kinds |= 1U << (std::ranges::find(kNames, name) - kNames.begin());
  return kinds;
}

void check_item(const std::string& test, const Json& item, const std::string& key,
                const topology::Findings& findings) {
  if (is_nesting(test)) {
    check_json_condition(item, key, findings);
  } else if (test == "equals" && (item.is_null() || item.is_list() || item.is_object())) {
    findings.error(key, R"(only text, numbers, true and false compare; for null, use "exists": false)");
  } else if (test == "network") {
    check_valid<text::Network>(findings, key, item.text());
  }
}

[[gnu::always_inline]] inline bool any_passes(const auto& alternatives, auto test) {
  for (const auto& alternative : alternatives) {
    if (test(alternative)) return true;
  }
  return false;
}

bool is_true(Datum result) { return result.is_value() && result.flag(); }

// `exists` and `is`: whether any value that the field names has one of some kinds.
class KindTest : public expression::Node {
 public:
  KindTest(FieldRef field, unsigned kinds) : field_(std::move(field)), kinds_(kinds) {}

  Datum evaluate(Evaluation& evaluation) const override {
    const auto is_of_kind = [this](const Value& value) { return (kinds_ & bit_of(value.kind())) != 0; };
    if (!field_.is_top_level()) return Datum::of_bool(field_.any_of(evaluation.event, is_of_kind));
    const std::optional<Value> value = field_.get(evaluation.event);
    return Datum::of_bool(value && is_of_kind(*value));
  }

 private:
  FieldRef field_;
  unsigned kinds_;
};

enum class Test : uint8_t { kEquals, kStartsWith, kEndsWith, kContains, kNetwork, kRange, kRegex };

// The other tests. One value, or one item of a list, must pass them all.
class ValueTest : public expression::Node {
 public:
  [[gnu::cold]] explicit ValueTest(const ConditionOptions& options) : options_(options) {
    const bool has_range = options.above || options.at_least || options.below || options.at_most;
    if (!options.equals.empty()) tests_.push_back(Test::kEquals);
    if (!options.starts_with.empty()) tests_.push_back(Test::kStartsWith);
    if (!options.ends_with.empty()) tests_.push_back(Test::kEndsWith);
    if (!options.contains.empty()) tests_.push_back(Test::kContains);
    if (!networks_.empty()) tests_.push_back(Test::kNetwork);
    if (has_range) tests_.push_back(Test::kRange);
    if (!regexes_.empty()) tests_.push_back(Test::kRegex);
  }

  // Out of line, since every SingleTest would have a copy.
  [[gnu::cold, gnu::noinline]] ValueTest(ValueTest&&) = default;
  [[gnu::cold, gnu::noinline]] ~ValueTest() override = default;

  [[gnu::noinline]] Datum evaluate(Evaluation& evaluation) const override {
    if (is_simple_) {
      const std::optional<Value> value = options_.field.get(evaluation.event);
      return value ? test_value(*value, evaluation) : Datum::of_bool(false);
    }
    Datum best = Datum::of_bool(false);
    options_.field.any_of(evaluation.event, [&](const Value& value) {
      return (kinds_ & bit_of(value.kind())) != 0 && improve(best, test_value(value, evaluation));
    });
    return best;
  }

  // The one test that it makes of one value, if that is all that it does.
  std::optional<Test> only_test() const {
    return is_simple_ && tests_.size() == 1 ? std::optional(tests_[0]) : std::nullopt;
  }

 protected:
  // Keeps the better of two results: true, then a limit, then false. Returns whether it is true.
  static bool improve(Datum& best, Datum result) {
    if (!result.is_value() || result.flag()) best = result;
    return is_true(best);
  }

  [[gnu::noinline]] Datum test_value(Value value, Evaluation& evaluation) const {
    if (value.is_scalar()) return test_text(value.text(), evaluation);
    Datum best = Datum::of_bool(false);
    for (const Value& item : value.items()) {
      const bool is_seen = kinds_ == bit_of(Value::Kind::kList) || (kinds_ & bit_of(item.kind())) != 0;
      if (is_seen && improve(best, test_value(item, evaluation))) break;
    }
    return best;
  }

  Datum test_text(std::string_view text, Evaluation& evaluation) const {
    for (const Test test : tests_) {
      if (test == Test::kRegex) return search(text, evaluation);
      if (!passes(test, text)) return Datum::of_bool(false);
    }
    return Datum::of_bool(true);
  }

  [[gnu::always_inline]] Datum search(std::string_view text, Evaluation& evaluation) const {
    Datum best = Datum::of_bool(false);
    for (const text::Regex& regex : regexes_) {
      const text::Regex::Result result = evaluation.matcher().first(regex, text);
      if (result == text::Regex::Result::kMatch) return Datum::of_bool(true);
      if (result == text::Regex::Result::kLimit) best = Datum::regex_limit(regex.pattern());
    }
    return best;
  }

  [[gnu::always_inline]] bool passes(Test test, std::string_view text) const {
    switch (test) {
      case Test::kEquals:
        return any_passes(options_.equals,
                          [text](const Json& other) { return expression::same_text(text, other.text()); });
      case Test::kStartsWith:
        return any_passes(options_.starts_with, [text](const std::string& start) {
          return expression::same_text(text.substr(0, start.size()), start);
        });
      case Test::kEndsWith:
        return any_passes(options_.ends_with, [text](const std::string& end) { return text.ends_with(end); });
      case Test::kContains:
        return any_passes(options_.contains, [text](const std::string& part) {
          return text.find(part) != std::string_view::npos;
        });
      case Test::kNetwork:
        return any_passes(networks_, [text](const text::Network& network) { return network.contains(text); });
      default:
        return is_in_range(text);
    }
  }

  bool is_in_range(std::string_view text) const {
    const auto& [above, at_least, below, at_most] =
        std::tie(options_.above, options_.at_least, options_.below, options_.at_most);
    const Datum quick = expression::read_short_number(text);
    const std::optional<double> number =
        quick.is(expression::types::kNumber) ? as_double(quick) : parse_number<double>(text);
    return number && (!above || number > above) && (!at_least || number >= at_least) &&
           (!below || number < below) && (!at_most || number <= at_most);
  }

  ConditionOptions options_;
  unsigned kinds_ = kinds_of(options_.is);  // a bit for each Value::Kind that may pass
  std::vector<Test> tests_;                 // those that are given
  std::vector<text::Regex> regexes_{options_.regex.begin(), options_.regex.end()};
  std::vector<text::Network> networks_{options_.network.begin(), options_.network.end()};
  // Whether it tests one value, of any type. Most do.
  bool is_simple_ = options_.field.is_top_level() && options_.is.empty();
};

// Most conditions are one test of the body or of a top-level field.
template <Test kTest>
class SingleTest : public ValueTest {
 public:
  explicit SingleTest(ValueTest&& test) : ValueTest(std::move(test)) {}

  Datum evaluate(Evaluation& evaluation) const override {
    std::string_view text = evaluation.event.body;
    if (options_.field.is_plain_field()) {
      const Member* member = expression::find_member(evaluation.event.fields.members(), key_);
      if (member == nullptr) return Datum::of_bool(false);
      if (!member->value.is_scalar()) return test_value(member->value, evaluation);
      text = member->value.text();
    } else if (!options_.field.means_body(evaluation.event)) {
      return ValueTest::evaluate(evaluation);
    }
    return kTest == Test::kRegex ? search(text, evaluation) : Datum::of_bool(passes(kTest, text));
  }

 private:
  std::string_view key_ = options_.field.path().keys()[0];
};

[[gnu::cold]] NodePtr make_value_test(const ConditionOptions& options) {
  ValueTest test(options);
  const std::optional<Test> only = test.only_test();
  if (only == Test::kEquals) return std::make_unique<SingleTest<Test::kEquals>>(std::move(test));
  if (only == Test::kStartsWith) return std::make_unique<SingleTest<Test::kStartsWith>>(std::move(test));
  if (only == Test::kEndsWith) return std::make_unique<SingleTest<Test::kEndsWith>>(std::move(test));
  if (only == Test::kContains) return std::make_unique<SingleTest<Test::kContains>>(std::move(test));
  if (only == Test::kNetwork) return std::make_unique<SingleTest<Test::kNetwork>>(std::move(test));
  if (only == Test::kRange) return std::make_unique<SingleTest<Test::kRange>>(std::move(test));
  if (only == Test::kRegex) return std::make_unique<SingleTest<Test::kRegex>>(std::move(test));
  return std::make_unique<ValueTest>(std::move(test));
}

}  // namespace

topology::TypeOf<Json> json_condition_type() {
  return {topology::Type::object<ConditionOptions>("condition")};
}

void check_json_condition(const Json& condition, const std::string& key, const topology::Findings& findings) {
  if (!tests_value(condition) && !condition.has("exists") && !condition.has("is") &&
      (condition.has("field") || condition.members().empty())) {
    findings.error(key, R"(this tests nothing; add "equals", "contains", "regex", "exists" or another test)");
  }
  for (const JsonMember& test : condition.members()) {
    const std::string inner = key + "." + test.key;
    if (test.value == Json::list()) findings.error(inner, "this is empty; give at least one");
    for (const Json& item : test.value.items()) check_item(test.key, item, inner, findings);
  }
}

JsonCondition::JsonCondition(const Json& options) { root = compile(options); }

NodePtr JsonCondition::compile(const Json& json) {
  const auto options = topology::read_options<ConditionOptions>(json);
  const auto compile_each = [this](const std::vector<Json>& conditions) {
    Nodes nodes;
    for (const Json& condition : conditions) nodes.push_back(compile(condition));
    return nodes;
  };
  Nodes tests;
  if (options.exists) {
    NodePtr exists = std::make_unique<KindTest>(options.field, ~bit_of(Value::Kind::kNull));
    tests.push_back(*options.exists ? std::move(exists) : expression::make_not(std::move(exists)));
  }
  if (!options.is.empty()) tests.push_back(std::make_unique<KindTest>(options.field, kinds_of(options.is)));
  if (tests_value(json)) tests.push_back(make_value_test(options));
  for (const Json& condition : options.all) tests.push_back(compile(condition));
  if (!options.any.empty()) tests.push_back(expression::make_or(compile_each(options.any)));
  if (!options.none.empty())
    tests.push_back(expression::make_not(expression::make_or(compile_each(options.none))));
  if (tests_value(json) || options.exists) tested_fields.push_back(options.field);
  if (!options.regex.empty() || !options.contains.empty()) is_light = false;
  return expression::make_and(std::move(tests));
}

}  // namespace rollway::interceptors
