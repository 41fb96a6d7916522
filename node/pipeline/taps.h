#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shared/event/batch.h"

namespace rollway::pipeline {

// Those who watch batches pass points of one topology. With none, a batch costs one comparison.
class Taps {
 public:
  // Runs on the loop, inside the data path: it may copy a few events, and must call nothing in the graph.
  using Observer = std::function<void(const Batch& batch)>;

  // It watches for as long as the result is kept.
  std::shared_ptr<void> add(std::string point, Observer observer);

  void show(std::string_view section, const std::string& name, const Batch& batch) {
    if (!taps_.empty()) show_at(std::string(section) + "." + name, batch);
  }

 private:
  struct Tap {
    std::string point;
    Observer observer;
  };

  void show_at(const std::string& point, const Batch& batch);
  void forget_ended();

  std::vector<std::weak_ptr<Tap>> taps_;
};

}  // namespace rollway::pipeline
