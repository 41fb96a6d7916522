#pragma once

#include "shared/json/json.h"

// Small state in the data folder: one versioned JSON object in a file. Calls block, and throw Error.
// StateStore makes them off the loop.
namespace rollway::storage {

// Null if there is no file. Throws NewerFormat for a file of a later release.
Json load_state(const std::string& path);
// The same, but it logs a damaged or unreadable file and returns null.
Json load_state_if_intact(const std::string& path);
// Replaces the file atomically and durably, and makes its folder. Null removes the file.
void save_state(const std::string& path, const Json& state);

}  // namespace rollway::storage
