#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "shared/event/batch.h"

namespace rollway {

// Reads strict JSON from untrusted bytes. Numbers keep their digits, keys their dots, and of two equal
// keys the last counts. It belongs to one thread, and once warm allocates only in the arena.
class JsonReader {
 public:
  // The result views only `arena`. After nullopt, error() says why.
  std::optional<Value> read(std::string_view text, Arena& arena);

  // A literal, which does not quote the text.
  const char* error() const { return error_; }

 private:
  std::vector<Member> open_;
  const char* error_ = "";
};

// The event that the `json` codec writes as this object: its string `message` is the body.
Event event_of_document(Value document, Arena& arena);

}  // namespace rollway
