#pragma once

#include <string_view>
#include <vector>

#include "shared/expression/datum.h"

namespace rollway::expression {

struct Function;

// A part of an expression as it was written. The parser makes the tree, and the checker completes it.
struct Syntax {
  enum class Form : uint8_t {
    kLiteral,
    kName,
    kSelect,  // `keys` of the one child
    kCall,    // a function, or an operator with its symbol as the name
    kMethod,  // the first child is the receiver
    kList,
    kMap,  // keys and values alternate
    kAnd,
    kOr,
    kNot,
    kConditional,
    kComparison,
    // Only the checker makes the rest, and it leaves no kName or kMethod.
    kField,  // `keys` of the event
    kBody,
    kLocal,
    kHas,
    kOrValue,
    kBind,  // children: the value, and the expression that may use it
    kLoop,  // children: the range, and the macro's one or two expressions
  };

  Form form = Form::kLiteral;
  std::string_view name;
  bool is_quoted = false;
  Datum literal = Datum::null();
  std::vector<std::string_view> keys;
  std::vector<Syntax> children;
  // Offsets in the source: all its text, and where a message about it points.
  size_t start = 0;
  size_t end = 0;
  size_t at = 0;
  size_t height = 1;

  // Set by the checker.
  Kinds type = types::kAny;
  std::vector<const Function*> overloads;  // those that the arguments may fit
  size_t slot = 0;                         // of the variable that it reads or sets
  // A bit for each variable that it reads and does not set, and kReadsEvent. Without any, it is constant.
  uint32_t inputs = 0;
  static constexpr uint32_t kReadsEvent = 1U << 31;
};

}  // namespace rollway::expression
