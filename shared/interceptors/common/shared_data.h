#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "shared/interceptors/common/step_states.h"

namespace rollway::interceptors {

template <typename T>
struct SharedSlot {
  static std::shared_ptr<SharedSlot> of(const std::string& key) {
    // Never destroyed, since the node exits without waiting for a worker that is still loading.
    static auto* const slots = new StepStates;
    return slots->get<SharedSlot>(key);
  }

  std::mutex mutex;
  std::optional<T> data;
};

// The process's one T for this key, made from `arguments` if no step holds one. It is for large data from a
// file, which all sources and versions share, so the key must identify the file's content. Any thread may
// call it, and a slow load holds up only those that ask for the same key. Throws what T's constructor throws.
template <typename T, typename... Arguments>
std::shared_ptr<T> shared_data(const std::string& key, const Arguments&... arguments) {
  const auto slot = SharedSlot<T>::of(key);
  const std::lock_guard lock(slot->mutex);
  if (!slot->data) slot->data.emplace(arguments...);
  return {slot, &*slot->data};
}

}  // namespace rollway::interceptors
