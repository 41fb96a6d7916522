#pragma once

#include <string>

#include "controller/model/samples/sample_source.h"

namespace rollway::commands {

// The flags of `rollwayctl test`.
struct TestArguments {
  model::SampleArguments sample;
  std::string expect;
  bool explain = false;
  bool json = false;
};

// Runs a sample through a source's deserializer, interceptors and selector, and prints the results and a
// summary. Returns false if they differ from --expect. Throws Error if it cannot run.
bool run_test(const TestArguments& arguments, const model::SampleSource& source);

}  // namespace rollway::commands
