#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace rollway::interceptors {

// What the steps of one source remember. A state lives while a step holds it, so it passes to the step of the
// next version that asks with the same key. Any thread may call it.
class StepStates {
 public:
  // `key` starts with the step's type, which decides T.
  template <typename T, typename... Arguments>
  std::shared_ptr<T> get(const std::string& key, const Arguments&... arguments) {
    const std::lock_guard lock(mutex_);
    std::erase_if(states_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<void> state = states_[key].lock();
    if (!state) states_[key] = state = std::make_shared<T>(arguments...);
    return std::static_pointer_cast<T>(state);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<void>> states_;
};

}  // namespace rollway::interceptors
