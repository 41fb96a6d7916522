#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/event/batch.h"

namespace rollway::codec {

// Reads JSON from untrusted bytes. Numbers keep their digits, keys their dots, and of two equal keys the
// last counts. Half a surrogate pair becomes U+FFFD, and NaN or Infinity in a document becomes null.
// It belongs to one thread, and once warm allocates only in the arena.
class JsonReader {
 public:
  // The result views only `arena`. After nullopt, error() says why.
  std::optional<Value> read(std::string_view text, Arena& arena);

  // A literal, which does not quote the text.
  const char* error() const { return error_; }

 private:
  std::optional<Value> read_strictly(std::string_view text, Arena& arena);

  std::vector<Member> open_;
  std::string repaired_;
  const char* error_ = "";
};

// The event that the `json` codec writes as this object: its string `message` is the body.
Event event_of_document(Value document, Arena& arena);

}  // namespace rollway::codec
