#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "shared/deserializers/preset.h"

// What each language's stack traces look like. Internal to this folder.
namespace rollway::deserializers::preset {

// Where in a record a line is. Java, .NET and Node.js share kMessage, kPossibleMessage and kFrames.
enum Place : uint32_t {
  kSame = 0,  // as a rule's target: no change
  kText = 1 << 0,
  kMessage = 1 << 1,
  kPossibleMessage = 1 << 2,
  kFrames = 1 << 3,
  kNodeSource = 1 << 4,
  kPythonFrames = 1 << 5,
  kPythonMessage = 1 << 6,
  kPythonLongMessage = 1 << 7,
  kPythonEnd = 1 << 8,
  kPythonChain = 1 << 9,
  kGoMessage = 1 << 10,
  kGoFrames = 1 << 11,
  kRubyMessage = 1 << 12,
  kRubyFrames = 1 << 13,
  kRubyRescue = 1 << 14,
  kPhpMessage = 1 << 15,
  kPhpFrames = 1 << 16,
  kRustHeading = 1 << 17,
  kRustMessage = 1 << 18,
  kRustFrames = 1 << 19,
  kSlowLogTime = 1 << 20,
  kCsvQuotes = 1 << 21,
};

// The first rule that matches a line decides.
std::vector<Preset::Rule> rules_of(std::string_view name);

}  // namespace rollway::deserializers::preset
