#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "shared/expression/node.h"
#include "shared/expression/source_error.h"

namespace rollway::expression {

struct Syntax;

// A field that an expression reads.
struct FieldUse {
  std::string name;  // its keys, joined by dots
  size_t offset = 0;
  std::vector<std::string_view> keys;
};

// A compiled expression in a subset of CEL: see docs/expressions.md. The lexer and the parser make a Syntax
// tree of the text, the checker resolves it, and the builder makes the Nodes that are evaluated.
//
// Any number of threads may evaluate it at once. Results may view it, so the batch must pin its owner.
class Expression {
 public:
  enum class Use { kValue, kCondition };

  // Throws SourceError.
  [[gnu::cold]] explicit Expression(std::string_view source, Use use = Use::kValue);

  const std::string& source() const { return source_; }
  const Node& root() const { return *root_; }
  // The same, but it calls Evaluation::show() for each part below the root. It is built on first use.
  const Node& traced_root() const;

  // Whether it is cheap whatever the event holds.
  bool is_light() const { return is_light_; }
  // `message` counts as both the body and a field.
  bool reads_body() const { return reads_body_; }
  // Whether the event lacks the body or a field that it reads.
  bool lacks_input(const Event& event) const;
  const std::vector<FieldUse>& fields() const { return fields_; }
  const std::vector<SourceWarning>& warnings() const { return warnings_; }

 private:
  void note_inputs(const Syntax& part);

  std::string source_;
  mutable Arena arena_;  // literals and the values of constant parts
  NodePtr root_;
  mutable std::once_flag traced_once_;
  mutable NodePtr traced_root_;
  bool is_light_ = false;
  bool reads_body_ = false;
  std::vector<FieldUse> fields_;
  std::vector<SourceWarning> warnings_;
};

}  // namespace rollway::expression
