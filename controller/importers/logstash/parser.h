#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "controller/importers/common/report.h"
#include "shared/json/json.h"

// Logstash's configuration language.
namespace rollway::importers::logstash {

struct Expression {
  enum class Kind { kField, kConstant, kRegex, kOperation };

  Kind kind = Kind::kConstant;
  // A field's reference, a regex, or an operator such as "==", "not in", "and" or "!".
  std::string text = {};
  Json constant = {};
  std::vector<Expression> operands = {};
};

// A plugin, or an if. An "else if" is an if alone in `otherwise`.
struct Statement {
  uint32_t line = 0;
  // "" for an if.
  std::string plugin = {};
  // A value that is itself a plugin, as a codec can be, is {"plugin": name, "settings": {...}}.
  Json settings = {};

  Expression condition = {};
  std::vector<Statement> then = {};
  std::vector<Statement> otherwise = {};
};

struct Pipeline {
  std::vector<Statement> inputs;
  std::vector<Statement> filters;
  std::vector<Statement> outputs;
};

// `text` is normalise_text(). Backslashes stay, as they do by Logstash's default. Throws LineError.
Pipeline parse_pipeline(std::string_view text, const Report& report);

}  // namespace rollway::importers::logstash
