#pragma once

#include <optional>

#include "controller/commands/test/test_run.h"
#include "shared/json/json.h"

namespace rollway::commands {

struct TestSource {
  std::string name;
  Json options;
};

// The source under test, normalised and with its references resolved. The rest of the topology must be
// valid, but its references need no values. Prints diagnostics, and gives nullopt if any is an error.
std::optional<TestSource> load_source(const TestArguments& arguments, std::FILE* err);

}  // namespace rollway::commands
