#include "shared/expression/expression.h"

#include <algorithm>

#include "shared/base/text.h"
#include "shared/expression/builder.h"
#include "shared/expression/checker.h"
#include "shared/expression/nodes.h"
#include "shared/expression/parser.h"
#include "shared/expression/plain_evaluation.h"

namespace rollway::expression {

Expression::Expression(std::string_view source, Use use) : source_(source) {
  Syntax tree = parse(source_, arena_, warnings_);
  check(tree, warnings_);
  if (use == Use::kCondition) require_bool(tree);
  root_ = build(tree, source_, arena_, false);
  is_light_ = expression::is_light(tree);
  note_inputs(tree);
}

const Node& Expression::traced_root() const {
  std::call_once(traced_once_, [this] {
    std::vector<SourceWarning> repeated;
    Syntax tree = parse(source_, arena_, repeated);
    check(tree, repeated);
    traced_root_ = build(tree, source_, arena_, true);
  });
  return *traced_root_;
}

bool Expression::lacks_input(const Event& event) const {
  Arena arena;
  PlainEvaluation evaluation(arena, event);
  const auto lacks = [&evaluation](const FieldUse& field) {
    const NodePtr read = field.name == "message" ? make_message() : make_select(nullptr, field.keys);
    return !read->evaluate(evaluation).is_value();
  };
  return (reads_body_ && !event.has_body()) || std::ranges::any_of(fields_, lacks);
}

void Expression::note_inputs(const Syntax& part) {
  if (part.form == Syntax::Form::kBody) reads_body_ = true;
  if (part.form == Syntax::Form::kField) {
    std::string name = join(std::vector<std::string>(part.keys.begin(), part.keys.end()), ".");
    if (name == "message") reads_body_ = true;
    fields_.push_back({std::move(name), part.at, part.keys});
  }
  for (const Syntax& child : part.children) note_inputs(child);
}

}  // namespace rollway::expression
