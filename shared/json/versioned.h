#pragma once

#include "shared/json/json.h"

// JSON objects that are stored, in ZooKeeper or in the data folder. Each has "format": 1.
namespace rollway {

// Throws NewerFormat for a higher number, and Error for damaged data. `subject` names the data in both.
Json parse_versioned(std::string_view data, std::string_view subject);
std::string dump_versioned(const Json& fields);

}  // namespace rollway
