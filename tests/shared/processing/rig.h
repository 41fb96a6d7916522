#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "shared/processing/processor.h"

namespace rollway::processing {

using Texts = std::vector<std::string>;

// A processor made from the text of a source's "interceptors" and "selector".
class Rig {
 public:
  // The file that a step reads has the content `file`.
  explicit Rig(std::string_view interceptors, std::string_view selector = "", const std::string& file = "");

  // An input that starts with '=' is a document, as the `json` codec writes one. Any other is a body.
  // The time of receipt is 2024-05-06T07:08:09.123Z.
  static std::unique_ptr<Batch> batch_of(const Texts& inputs);

  Processor::Outcome outcome(const Texts& inputs) const { return processor.run(batch_of(inputs)); }
  // What the first route gets, as JSON.
  Texts run(const Texts& inputs) const;
  // The one event's JSON, or "gone".
  std::string operator()(const std::string& input) const;
  // What status says of the interceptors.
  std::string report() const;

  Processor processor;
};

Texts as_json(const Batch& batch);

// Why the interceptors are refused, or "".
std::string build_error(std::string_view interceptors, const std::string& file = "");

// A pattern and a text on which it hits its limit.
inline const std::string kSlowPattern = R"("^(\\w+\\s?)+$")";
inline const std::string kSlowText = std::string(40, 'a') + "!";

}  // namespace rollway::processing
