#pragma once

#include <functional>
#include <string>

#include "controller/commands/test/test_run.h"
#include "shared/event/batch.h"
#include "shared/json/json.h"

namespace rollway::commands {

// Reads the sample as the source would, a piece at a time, and gives each batch to `take`. A source that
// does not read files gets one event for each line. Returns what the reading would add to the source's
// status. Throws Error, after the events before the fault, if the sample is unreadable or damaged.
Json read_sample(const TestArguments& arguments, const Json& source,
                 const std::function<void(const BatchPtr&)>& take);

}  // namespace rollway::commands
