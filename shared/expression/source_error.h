#pragma once

#include <string>

#include "shared/base/error.h"

namespace rollway::expression {

// A mistake in the text of an expression.
class SourceError : public Error {
 public:
  SourceError(size_t offset, const std::string& message) : Error(message), offset(offset) {}

  size_t offset;  // in bytes
};

// Text that is valid, but is unlikely to mean what its author meant.
struct SourceWarning {
  size_t offset = 0;
  std::string message;
};

}  // namespace rollway::expression
