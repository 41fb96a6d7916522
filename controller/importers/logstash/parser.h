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

struct Statement;
using Block = std::vector<Statement>;

// An "if" or an "else if".
struct Branch {
  uint32_t line = 0;
  Expression condition;
  Block then;
};

// A plugin, or a conditional if it has branches.
struct Statement {
  uint32_t line = 0;
  std::string plugin = {};
  // A value that is itself a plugin, as a codec can be, is {"plugin": name, "settings": {...}}.
  Json settings = {};

  std::vector<Branch> branches = {};
  Block otherwise = {};
};

struct Pipeline {
  Block inputs;
  Block filters;
  Block outputs;
};

// `text` is from normalise_text(). Backslashes stay, as they do by Logstash's default. Throws LineError.
Pipeline parse_pipeline(std::string_view text, const Report& report);

}  // namespace rollway::importers::logstash
