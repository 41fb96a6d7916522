#pragma once

#include <string>

#include "shared/expression/syntax.h"

// The checker's messages that say what to write instead.
namespace rollway::expression {

// "string", "number", "a field's value"
[[gnu::cold]] std::string describe_type(Kinds type);

// For a call of a name that no function has. `qualified` has the receiver's name before it, if it has one.
[[gnu::cold]] std::string describe_unknown_function(std::string_view name, std::string_view qualified);

// For a checked call that fits no overload of its name.
[[gnu::cold]] std::string describe_mismatch(const Syntax& call);

// How to make two operands of these types fit each other, after a semicolon; or "".
[[gnu::cold]] std::string conversion_advice(Kinds a, Kinds b);

}  // namespace rollway::expression
