#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "shared/event/batch.h"

namespace rollway::pipeline {

// The observers of one topology's batches, for `rollwayctl tap`. With none, a batch costs one comparison.
class Taps {
 public:
  // Runs on the loop, inside the data path. It may copy a few events, and must not call the pipeline.
  using Observer = std::function<void(const Batch& batch)>;

  // The observer is called for as long as the result is kept.
  std::shared_ptr<void> add(std::string point, Observer observer) {
    remove_expired();
    auto tap = std::make_shared<Tap>(Tap{std::move(point), std::move(observer)});
    taps_.push_back(tap);
    return tap;
  }

  void publish(std::string_view section, const std::string& name, const Batch& batch) {
    if (taps_.empty()) return;
    const std::string point = std::string(section) + "." + name;
    for (const std::weak_ptr<Tap>& weak : taps_) {
      if (const std::shared_ptr<Tap> tap = weak.lock(); tap && tap->point == point) tap->observer(batch);
    }
    remove_expired();
  }

 private:
  struct Tap {
    std::string point;
    Observer observer;
  };

  void remove_expired() {
    std::erase_if(taps_, [](const std::weak_ptr<Tap>& tap) { return tap.expired(); });
  }

  std::vector<std::weak_ptr<Tap>> taps_;
};

}  // namespace rollway::pipeline
