#pragma once

#include <string>

#include "shared/fleet/store.h"

// The entries of a topology's history. Each has a "time" and an "author".
namespace rollway::model {

// A version's record without its text.
Json about_version(int64_t version, Json record);

// What happened to the topology's targets, or to the one named by `only`.
Json target_history(fleet::Store& store, const std::string& name, const std::string& only);

void sort_by_time(Json& list);

}  // namespace rollway::model
