#pragma once

#include <string>

#include "shared/base/error.h"
#include "shared/json/json.h"

namespace rollway {

constexpr size_t kMaxJsonDepth = 64;

// What Json::parse throws, for callers that show the place in their own way.
class JsonError : public Error {
 public:
  JsonError(Location location, std::string reason)
      : Error("line {}, column {}: {}", location.line, location.column, reason),
        location(location),
        reason(std::move(reason)) {}

  Location location;
  std::string reason;
};

}  // namespace rollway
