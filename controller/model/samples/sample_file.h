#pragma once

#include <functional>

#include "controller/model/samples/sample_source.h"
#include "shared/base/file.h"
#include "shared/event/batch.h"
#include "shared/json/json.h"

namespace rollway::model {

// The file of --input, or standard input. Throws Error.
Fd open_sample(const SampleArguments& arguments);

// Reads the rest of `file` as the source would, a piece at a time, and gives each batch to `take`. A
// compressed sample is decompressed. A source that does not read files gets one event for each line. Returns
// what the reading would add to the source's status. Throws Error, after the events before the fault, if the
// sample is unreadable or damaged.
Json read_sample(const Fd& file, const SampleArguments& arguments, const Json& source,
                 const std::function<void(const BatchPtr&)>& take);

}  // namespace rollway::model
