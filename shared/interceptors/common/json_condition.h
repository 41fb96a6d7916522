#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared/expression/node.h"
#include "shared/interceptors/common/options.h"

namespace rollway::interceptors {

topology::TypeOf<Json> json_condition_type();

// A test that is not given reads as an empty list.
struct ConditionOptions : topology::Options {
  using Texts = std::vector<std::string>;

  FieldRef field = option("field", field_type(), Json(),
                          "What the tests look at, in place of the body. A list passes if any item does.");
  std::optional<bool> exists = option("exists", Type::flag(), "Whether it is there and not null.");
  Texts is = option(
      "is", Type::list(Type::choice({"text", "number", "flag", "list", "object"})), Json(),
      "It has one of these types. With `list` and further types, other tests see only items of those.");
  std::vector<Json> equals =
      option("equals", Type::list(Type::any()), Json(),
             "It is one of these, compared as text: without `is`, 200 equals \"200\".");
  Texts contains = option("contains", Type::list(Type::text()), Json(), "It contains one of these.");
  Texts starts_with = option("starts_with", Type::list(Type::text()), Json(), "It starts with one of these.");
  Texts ends_with = option("ends_with", Type::list(Type::text()), Json(), "It ends with one of these.");
  Texts regex = option("regex", Type::list(Type::regex()), Json(), "One of these is found in it.");
  Texts network = option("network", Type::list(Type::text()), Json(),
                         "It is an IP address in one of these ranges, such as `10.0.0.0/8`.");
  std::optional<double> above = option("above", Type::number(), "It is a number greater than this.");
  std::optional<double> at_least = option("at_least", Type::number(), "It is a number no less than this.");
  std::optional<double> below = option("below", Type::number(), "It is a number less than this.");
  std::optional<double> at_most = option("at_most", Type::number(), "It is a number no greater than this.");
  std::vector<Json> all = option("all", Type::list(json_condition_type()), Json(), "Each of these holds.");
  std::vector<Json> any =
      option("any", Type::list(json_condition_type()), Json(), "At least one of these holds.");
  std::vector<Json> none = option("not", Type::list(json_condition_type()), Json(), "None of these holds.");
};

// A condition that is an object: tests on one field or the body, and nested conditions, all of which must
// hold.
struct JsonCondition {
  [[gnu::cold]] explicit JsonCondition(const Json& options);

  // It gives a bool, or the limit of a regex. A missing field fails a test, so the result is never missing.
  expression::NodePtr root;
  std::vector<FieldRef> tested_fields;
  bool is_light = true;

 private:
  expression::NodePtr compile(const Json& json);
};

[[gnu::cold]] void check_json_condition(const Json& condition, const std::string& key,
                                        const topology::Findings& findings);

}  // namespace rollway::interceptors
