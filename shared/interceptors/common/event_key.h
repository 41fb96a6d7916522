#pragma once

#include "shared/interceptors/common/options.h"

namespace rollway::interceptors {

// The type of a `key`: one field, or several.
topology::TypeOf<std::vector<FieldRef>> key_type();

// Hashes the values of some fields. The result is the same on every node and in every release, since nodes
// must sample alike. A number and a text with the same digits are equal.
class EventKey {
 public:
  // As in an expression, `body` is the body.
  explicit EventKey(std::vector<FieldRef> fields);

  bool is_empty() const { return fields_.empty(); }
  // The fields' names, for BuildContext::state_key().
  std::string identity() const;
  // Nullopt if the event has none of the fields. Without fields, it hashes all that a sink would write of the
  // event.
  std::optional<uint64_t> hash(const Event& event, uint64_t seed = 0) const;

 private:
  std::vector<FieldRef> fields_;
};

}  // namespace rollway::interceptors
