#include "shared/expression/checker.h"

#include <algorithm>
#include <bit>

#include "shared/base/text.h"
#include "shared/expression/advice.h"
#include "shared/expression/function.h"

namespace rollway::expression {
namespace {

using namespace types;
using Form = Syntax::Form;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_function(std::string_view name) {
  return std::ranges::any_of(function_families(), [name](std::span<const Function> family) {
    return std::ranges::any_of(family, [name](const Function& function) { return function.name == name; });
  });
}

// "a.b.c" if the part is only names and dots, and otherwise "".
std::string dotted_name(const Syntax& part) {
  if (part.is_quoted || (part.form != Form::kName && part.form != Form::kSelect)) return "";
  if (part.form == Form::kName) return std::string(part.name);
  const std::string start = dotted_name(part.children[0]);
  return start.empty() ? "" : start + "." + std::string(part.name);
}

// `bytes` and `type` are also common fields, so these names are types only where they are compared with one.
void read_type_names(Syntax& part) {
  if (part.form == Form::kList) std::ranges::for_each(part.children, read_type_names);
  const std::string name = replace_all(lower(dotted_name(part)), "google.protobuf.", "");
  for (uint8_t index = 0; index <= static_cast<uint8_t>(Kind::kType); ++index) {
    if (name != lower(name_of(static_cast<Kind>(index)))) continue;
    part.form = Form::kLiteral;
    part.literal = Datum::of_type(static_cast<Kind>(index));
    part.children.clear();
  }
}

bool fits(const Function& function, const Syntax& call) {
  const size_t count = call.children.size();
  if ((function.flags & (call.form == Form::kMethod ? kMethod : kGlobal)) == 0 || count > kMaxArguments)
    return false;
  if (count < kMaxArguments && function.parameters.at(count) != 0 &&
      (function.parameters.at(count) & kOptional) == 0)
    return false;
  bool is_known = true;
  for (size_t i = 0; i < count; ++i) {
    if ((function.parameters.at(i) & call.children[i].type) == 0) return false;
    is_known = is_known && std::has_single_bit(call.children[i].type);
  }
  return !is_known || (function.flags & Function::kLenient) == 0;
}

// Replaces `part` with one of its children, which keeps the text of the whole.
void lift(Syntax& part, size_t index) {
  Syntax child = std::move(part.children[index]);
  child.start = part.start;
  child.end = part.end;
  part = std::move(child);
}

class Checker {
 public:
  explicit Checker(std::vector<SourceWarning>& warnings) : warnings_(warnings) {}

  void visit(Syntax& part) {
    if (part.form == Form::kName) return name(part);
    if (part.form == Form::kCall || part.form == Form::kMethod) return call(part);
    visit_children(part);
    switch (part.form) {
      case Form::kLiteral:
        part.type = bit_of(part.literal.kind());
        break;
      case Form::kSelect:
        select(part, part.name);
        break;
      case Form::kList:
        part.type = kList;
        break;
      case Form::kMap:
        map(part);
        break;
      case Form::kConditional:
        require_bool(part.children[0]);
        part.type = part.children[1].type | part.children[2].type;
        break;
      case Form::kComparison:
        comparison(part);
        break;
      default:
        std::ranges::for_each(part.children, require_bool);
        part.type = kBool;
    }
  }

 private:
  void visit_children(Syntax& part) {
    const auto is_type_call = [](const Syntax& child) {
      return child.form == Form::kCall && child.name == "type";
    };
    if ((part.form == Form::kComparison || part.name == "in") &&
        std::ranges::any_of(part.children, is_type_call))
      std::ranges::for_each(part.children, read_type_names);
    for (Syntax& child : part.children) {
      visit(child);
      part.inputs |= child.inputs;
    }
  }

  void name(Syntax& part) {
    const auto local = std::find(locals_.rbegin(), locals_.rend(), part.name);
    if (!part.is_quoted && local != locals_.rend()) {
      part.form = Form::kLocal;
      part.slot = locals_.rend() - local - 1;
      part.inputs = 1U << part.slot;
      return;
    }
    part.inputs = Syntax::kReadsEvent;
    if (part.name == "@body" || (part.name == "body" && !part.is_quoted)) {
      part.form = Form::kBody;
      part.type = kString;
      return;
    }
    part.form = Form::kField;
    part.keys = {part.name};
    part.type = kJson;
    if (!part.is_quoted) check_spelling(part);
  }

  // Any name may be a field, so only a few can be refused.
  void check_spelling(const Syntax& field) {
    const auto advice = [&field](std::string_view meant) {
      return fmt::format("{0} would be a field; did you mean {1}? For a field, write `{0}`", field.name,
                         meant);
    };
    const std::string word = lower(field.name);
    if (word == "true" || word == "false") throw SourceError(field.at, advice(word));
    if (is_among(field.name, {"None", "nil", "NULL", "Null", "undefined"}))
      throw SourceError(field.at, advice("null"));
    std::vector<std::string> variables{"body"};
    for (const std::string_view local : locals_) {
      if (local.size() > 2) variables.emplace_back(local);
    }
    if (const std::string meant = closest(field.name, variables); !meant.empty())
      warnings_.push_back({field.at, advice(meant)});
  }

  // A run of selections becomes one part, so that it can also find a key with dots in it.
  static void select(Syntax& part, std::string_view key) {
    const Syntax& operand = part.children[0];
    if ((operand.type & kMap) == 0) {
      throw SourceError(part.at,
                        fmt::format("a value of type {} has no fields{}", describe_type(operand.type),
                                    is_function(key) ? fmt::format("; did you mean {}()?", key) : ""));
    }
    if (operand.form == Form::kField || operand.form == Form::kSelect) {
      lift(part, 0);
    } else {
      part.form = Form::kSelect;
      part.children.resize(1);
    }
    part.keys.push_back(key);
  }

  static void map(Syntax& part) {
    for (size_t i = 0; i < part.children.size(); i += 2) {
      if ((part.children[i].type & kKey) == 0)
        throw SourceError(part.children[i].at, "a map's key must be a string, an int, a uint or a bool");
    }
    part.type = kMap;
  }

  static void comparison(Syntax& part) {
    const auto widened = [](Kinds type) { return (type & kNumber) != 0 ? type | kNumber : type; };
    const Kinds a = part.children[0].type;
    const Kinds b = part.children[1].type;
    const bool is_equality = part.name == "==" || part.name == "!=";
    const Kinds comparable = is_equality ? kAny : kBool | kNumber | kText | kTimestamp | kDuration;
    part.type = kBool;
    if ((widened(a) & widened(b) & comparable) != 0 || (is_equality && (a == kNull || b == kNull))) return;
    throw SourceError(part.at, fmt::format("{} cannot compare {} with {}{}", part.name, describe_type(a),
                                           describe_type(b), conversion_advice(a, b)));
  }

  void call(Syntax& part) {
    if (part.is_quoted)
      throw SourceError(part.at, "backticks are for fields; write a function's name without them");
    std::string qualified;
    if (part.form == Form::kMethod && part.children[0].form == Form::kName)
      qualified = fmt::format("{}.{}", part.children[0].name, part.name);
    if (qualified == "cel.bind") return bind(part);
    if (is_function(qualified)) {
      take_namespace(part, qualified);
    } else if (is_among(part.name, {"all", "exists", "exists_one", "map", "filter"})) {
      return loop(part);
    } else if (is_among(part.name, {"has", "hasValue", "orValue", "value"})) {
      return presence(part);
    } else if (!is_function(part.name)) {
      throw SourceError(part.at, describe_unknown_function(part.name, qualified));
    }
    visit_children(part);
    if (part.name == "[]" && part.children[0].form == Form::kField && part.children[1].literal.is(kString))
      return select(part, part.children[1].literal.text());
    choose_overloads(part);
  }

  // Turns math.abs(x) from a method of the field `math` into a function.
  static void take_namespace(Syntax& part, std::string_view qualified) {
    for (const auto family : function_families()) {
      for (const Function& function : family) {
        if (function.name == qualified) part.name = function.name;
      }
    }
    part.form = Form::kCall;
    part.children.erase(part.children.begin());
    // These take any number of arguments.
    if (is_among(part.name, {"math.greatest", "math.least"}) && part.children.size() > 1) {
      Syntax list{.form = Form::kList, .children = std::move(part.children), .at = part.at};
      part.children.clear();
      part.children.push_back(std::move(list));
    }
  }

  static void choose_overloads(Syntax& part) {
    part.type = 0;
    for (const auto family : function_families()) {
      for (const Function& function : family) {
        if (function.name != part.name || !fits(function, part)) continue;
        part.overloads.push_back(&function);
        part.type |= function.result;
        if ((function.flags & Function::kUsesEvent) != 0) part.inputs |= Syntax::kReadsEvent;
      }
    }
    if (part.overloads.empty()) throw SourceError(part.at, describe_mismatch(part));
    part.form = Form::kCall;
  }

  void presence(Syntax& part) {
    const bool is_has = part.name == "has";
    if (part.form != (is_has ? Form::kCall : Form::kMethod) ||
        part.children.size() != (part.name == "orValue" ? 2 : 1))
      throw SourceError(part.at, "write has(field), field.hasValue() or field.orValue(fallback)");
    visit_children(part);
    const Syntax& operand = part.children[0];
    const bool is_place = operand.form == Form::kField || operand.form == Form::kBody ||
                          operand.form == Form::kSelect || operand.name == "[]";
    if (is_has && !is_place)
      throw SourceError(operand.at, "has() takes a field without quotes, as in has(user.name)");
    if (part.name == "value") return lift(part, 0);
    part.form = part.name == "orValue" ? Form::kOrValue : Form::kHas;
    part.type = part.form == Form::kHas ? kBool : operand.type | part.children[1].type;
  }

  // Checks a macro whose children are a value, and then expressions in which `variable` is in scope.
  void scope(Syntax& part, const Syntax& variable) {
    if (variable.form != Form::kName || variable.is_quoted)
      throw SourceError(variable.at, "expected a name for the variable, as in list.exists(x, x > 0)");
    if (locals_.size() == kMaxLocals)
      throw SourceError(part.at, fmt::format("macros nest more than {} deep here", kMaxLocals));
    part.slot = locals_.size();
    for (Syntax& child : part.children) {
      visit(child);
      part.inputs |= child.inputs & ~(1U << part.slot);
      locals_.resize(part.slot + 1, variable.name);
    }
    locals_.pop_back();
  }

  void bind(Syntax& part) {
    if (part.children.size() != 4) throw SourceError(part.at, "write cel.bind(name, value, expression)");
    const Syntax variable = std::move(part.children[1]);
    part.children.erase(part.children.begin(), part.children.begin() + 2);
    scope(part, variable);
    part.form = Form::kBind;
    part.type = part.children[1].type;
  }

  void loop(Syntax& part) {
    const bool is_map = part.name == "map";
    const size_t count = part.children.size();
    if (part.form != Form::kMethod || (count != 3 && (!is_map || count != 4))) {
      throw SourceError(part.at,
                        fmt::format("write list.{}(x, expression){}", part.name,
                                    part.name == "exists" ? ", or has(field) to test for a field" : ""));
    }
    const Syntax variable = std::move(part.children[1]);
    part.children.erase(part.children.begin() + 1);
    scope(part, variable);
    if ((part.children[0].type & (kList | kMap)) == 0) {
      throw SourceError(part.at, fmt::format("{}() takes a list or a map, not {}", part.name,
                                             describe_type(part.children[0].type)));
    }
    if (!is_map || count == 4) require_bool(part.children[1]);
    part.form = Form::kLoop;
    part.type = is_map || part.name == "filter" ? kList : kBool;
  }

  std::vector<SourceWarning>& warnings_;
  std::vector<std::string_view> locals_;  // by slot
};

}  // namespace

void check(Syntax& tree, std::vector<SourceWarning>& warnings) { Checker(warnings).visit(tree); }

void require_bool(const Syntax& part) {
  if ((part.type & types::kBool) != 0) return;
  throw SourceError(part.start,
                    fmt::format("expected true or false, but this has the type {}; compare it with something",
                                describe_type(part.type)));
}

}  // namespace rollway::expression
