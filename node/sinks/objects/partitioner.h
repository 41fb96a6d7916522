#pragma once

#include "node/sinks/objects/object_store.h"
#include "shared/event/rejection.h"

namespace rollway::sinks::objects {

// Gives each event the rendered template that its object is stored under. It never changes, and any thread
// may use it.
class Partitioner {
 public:
  explicit Partitioner(const Destination& destination);

  // Differs for another template.
  uint64_t layout() const { return layout_; }
  bool is_constant() const { return pattern_.is_constant(); }
  bool has_fields() const { return has_fields_; }

  // Sets `partition`, or returns why the event has none.
  std::optional<RejectionCause> render(const Event& event, const Batch& batch, std::string& partition) const;

 private:
  std::string option_;
  text::Template pattern_;
  std::function<std::optional<std::string>(std::string_view partition)> find_fault_;
  bool has_fields_;
  uint64_t layout_;
};

}  // namespace rollway::sinks::objects
