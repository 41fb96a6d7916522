#include "shared/interceptors/common/condition.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace rollway::interceptors {
namespace {

using enum Condition::Truth;

std::vector<topology::Option> condition_members() {
  const auto texts = topology::Type::list(topology::Type::text());
  const auto conditions = topology::Type::list(condition_type());
  return {
      {"field", topology::Type::field(),
       "What the tests look at, in place of the body. A list passes if any item does."},
      {"exists", topology::Type::flag(), "Whether it is there and not null."},
      {"is", topology::Type::list(topology::Type::choice({"text", "number", "flag", "list", "object"})),
       "It has one of these types. With `list` and further types, other tests see only items of those."},
      {"equals", topology::Type::list(topology::Type::any()),
       "It is one of these, compared as text: without `is`, 200 equals \"200\"."},
      {"contains", texts, "It contains one of these."},
      {"starts_with", texts, "It starts with one of these."},
      {"ends_with", texts, "It ends with one of these."},
      {"regex", topology::Type::list(topology::Type::regex()), "One of these is found in it."},
      {"network", texts, "It is an IP address in one of these ranges, such as `10.0.0.0/8`."},
      {"above", topology::Type::number(), "It is a number greater than this."},
      {"at_least", topology::Type::number(), "It is a number no less than this."},
      {"below", topology::Type::number(), "It is a number less than this."},
      {"at_most", topology::Type::number(), "It is a number no greater than this."},
      {"all", conditions, "Each of these holds."},
      {"any", conditions, "At least one of these holds."},
      {"not", conditions, "None of these holds."},
  };
}

bool is_nesting(std::string_view key) { return key == "all" || key == "any" || key == "not"; }

bool tests_value(const Json& options) {
  return std::any_of(options.members().begin(), options.members().end(), [](const JsonMember& member) {
    return member.key != "field" && member.key != "exists" && member.key != "is" && !is_nesting(member.key);
  });
}

constexpr unsigned bit_of(Value::Kind kind) { return 1U << static_cast<unsigned>(kind); }

unsigned kinds_of(const Json& names) {
  // In the order of Value::Kind.
  constexpr auto kNames = std::to_array<std::string_view>({"", "flag", "number", "text", "list", "object"});
  unsigned kinds = names.is_null() ? ~0U : 0;
  for (const Json& name : names.items())
    kinds |= 1U << (std::ranges::find(kNames, name.text()) - kNames.begin());
  return kinds;
}

void check_item(const std::string& test, const Json& item, const std::string& key,
                const topology::Findings& findings) {
  if (is_nesting(test)) {
    check_condition(item, key, findings);
  } else if (test == "equals" && (item.is_null() || item.is_list() || item.is_object())) {
    findings.error(key, R"(only text, numbers, true and false compare; for null, use "exists": false)");
  } else if (test == "network") {
    check_with(findings, key, [&item] { static_cast<void>(text::Network(item.text())); });
  }
}

template <typename T>
std::vector<T> each_from_text(const Json& list) {
  std::vector<T> made;
  for (const Json& item : list.items()) made.emplace_back(item.text());
  return made;
}

std::vector<Condition> conditions_of(const Json& list) { return {list.items().begin(), list.items().end()}; }

std::optional<double> bound(const Json& number) {
  return number.is_null() ? std::nullopt : std::optional(number.real());
}

// True for a test that was not given.
template <typename T>
bool passes(const std::vector<T>& alternatives, auto test) {
  return alternatives.empty() || std::any_of(alternatives.begin(), alternatives.end(), test);
}

Condition::Truth any_true(const auto& items, auto test) {
  Condition::Truth result = kFalse;
  for (const auto& item : items) {
    const Condition::Truth truth = test(item);
    if (truth == kTrue) return kTrue;
    if (truth == kUnknown) result = kUnknown;
  }
  return result;
}

Condition::Truth negation(Condition::Truth truth) {
  return truth == kUnknown ? kUnknown : truth == kTrue ? kFalse : kTrue;
}

}  // namespace

topology::TypeOf<Json> condition_type() { return topology::Type::object("condition", condition_members); }

void check_condition(const Json& condition, const std::string& key, const topology::Findings& findings) {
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

Condition::Condition(const Json& options)
    : field_(FieldRef::or_body(options["field"])),
      exists_(options.has("exists") ? std::optional(options["exists"].flag()) : std::nullopt),
      kinds_(kinds_of(options["is"])),
      equals_(options["equals"].texts()),
      contains_(options["contains"].texts()),
      starts_with_(options["starts_with"].texts()),
      ends_with_(options["ends_with"].texts()),
      regexes_(each_from_text<text::Regex>(options["regex"])),
      networks_(each_from_text<text::Network>(options["network"])),
      above_(bound(options["above"])),
      at_least_(bound(options["at_least"])),
      below_(bound(options["below"])),
      at_most_(bound(options["at_most"])),
      all_(conditions_of(options["all"])),
      any_(conditions_of(options["any"])),
      none_(conditions_of(options["not"])),
      tests_value_(tests_value(options)) {}

Condition::Truth Condition::test(const Event& event, Context& context) const {
  const auto is_there = [](const Value& value) { return !value.is_null(); };
  if (exists_ && *exists_ != field_.any_of(event, is_there)) return kFalse;
  const auto is_of_kind = [this](const Value& value) { return (kinds_ & bit_of(value.kind())) != 0; };
  if (!is_of_kind(Value()) && !field_.any_of(event, is_of_kind)) return kFalse;
  const auto test_values = [&] {
    Truth best = kFalse;
    field_.any_of(event, [&](const Value& value) {
      if (const Truth truth = is_of_kind(value) ? test_value(value, context) : kFalse; truth != kFalse)
        best = truth;
      return best == kTrue;
    });
    return best;
  };
  Truth result = kTrue;
  const auto may_hold = [&result](Truth truth) {
    if (truth != kTrue) result = truth;
    return truth != kFalse;
  };
  const auto holds = [&](const Condition& inner) { return inner.test(event, context); };
  const auto fails = [&](const Condition& inner) { return negation(holds(inner)); };
  return (!tests_value_ || may_hold(test_values())) && may_hold(negation(any_true(all_, fails))) &&
                 (any_.empty() || may_hold(any_true(any_, holds))) &&
                 may_hold(negation(any_true(none_, holds)))
             ? result
             : kFalse;
}

Condition::Truth Condition::test_value(Value value, Context& context) const {
  if (value.is_list()) {
    return any_true(value.items(), [&](Value item) {
      const bool is_seen = kinds_ == bit_of(Value::Kind::kList) || (kinds_ & bit_of(item.kind())) != 0;
      return is_seen ? test_value(item, context) : kFalse;
    });
  }
  const std::string_view text = value.text();
  const bool is_candidate =
      value.is_scalar() && passes(equals_, [text](const std::string& other) { return text == other; }) &&
      passes(starts_with_, [text](const std::string& start) { return text.starts_with(start); }) &&
      passes(ends_with_, [text](const std::string& end) { return text.ends_with(end); }) &&
      passes(contains_,
             [text](const std::string& part) { return text.find(part) != std::string_view::npos; }) &&
      passes(networks_, [text](const text::Network& network) { return network.contains(text); }) &&
      is_in_range(text);
  if (!is_candidate) return kFalse;
  if (regexes_.empty()) return kTrue;
  return any_true(regexes_, [&](const text::Regex& regex) {
    const text::Regex::Result result = regex.search(text);
    if (result != text::Regex::Result::kLimit) return result == text::Regex::Result::kMatch ? kTrue : kFalse;
    context.hit_limit(regex.pattern());
    return kUnknown;
  });
}

bool Condition::is_in_range(std::string_view text) const {
  if (!above_ && !at_least_ && !below_ && !at_most_) return true;
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && (!above_ || number > *above_) &&
         (!at_least_ || number >= *at_least_) && (!below_ || number < *below_) &&
         (!at_most_ || number <= *at_most_);
}

bool Condition::lacks_field(const Event& event) const {
  const auto any_lacks = [&event](const std::vector<Condition>& conditions) {
    return std::ranges::any_of(conditions, [&event](const Condition& c) { return c.lacks_field(event); });
  };
  return ((tests_value_ || exists_) && !field_.get(event)) || any_lacks(all_) || any_lacks(any_) ||
         any_lacks(none_);
}

bool Condition::is_light() const {
  const auto are_light = [](const std::vector<Condition>& conditions) {
    return std::all_of(conditions.begin(), conditions.end(), [](const Condition& c) { return c.is_light(); });
  };
  return regexes_.empty() && contains_.empty() && are_light(all_) && are_light(any_) && are_light(none_);
}

}  // namespace rollway::interceptors
