#pragma once

#include "controller/commands/usage/sample.h"

namespace rollway::commands {

// The records of --input that are not blank. A pipe is first copied to a temporary file, since a sample is
// read twice. Throws Error.
UsageSample sample_file(const model::SampleArguments& arguments, model::SampleSource source);

}  // namespace rollway::commands
