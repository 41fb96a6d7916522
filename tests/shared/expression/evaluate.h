#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "shared/codec/json_reader.h"
#include "shared/expression/expression.h"
#include "shared/expression/output.h"
#include "shared/expression/plain_evaluation.h"

namespace rollway::expression {

// The result as JSON, "missing", "a failure: ...", or "at OFFSET: ..." for text that is refused.
inline std::string evaluate(const std::string& source, std::string_view fields = "{}",
                            std::string_view body = {}) {
  try {
    const Expression compiled(source);
    Arena arena;
    const Event event{body, codec::JsonReader().read(fields, arena).value_or(Value::of_object())};
    PlainEvaluation evaluation(arena, event);
    return describe(compiled.root().evaluate(evaluation));
  } catch (const SourceError& error) {
    return fmt::format("at {}: {}", error.offset, error.what());
  }
}

using Cases = std::vector<std::pair<std::string, std::string>>;

// A wanted result that ends in "..." gives only the start.
inline void expect_results(const Cases& cases, std::string_view fields = "{}", std::string_view body = {}) {
  for (const auto& [source, wanted] : cases) {
    std::string result = evaluate(source, fields, body);
    if (wanted.ends_with("...")) result = result.substr(0, wanted.size() - 3) + "...";
    EXPECT_EQ(result, wanted) << source;
  }
}

inline std::string repeated(std::string_view text, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

}  // namespace rollway::expression
