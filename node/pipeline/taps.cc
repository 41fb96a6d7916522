#include "node/pipeline/taps.h"

namespace rollway::pipeline {

std::shared_ptr<void> Taps::add(std::string point, Observer observer) {
  forget_ended();
  auto tap = std::make_shared<Tap>(Tap{std::move(point), std::move(observer)});
  taps_.push_back(tap);
  return tap;
}

void Taps::show_at(const std::string& point, const Batch& batch) {
  for (const std::weak_ptr<Tap>& weak : taps_) {
    if (const std::shared_ptr<Tap> tap = weak.lock(); tap && tap->point == point) tap->observer(batch);
  }
  forget_ended();
}

void Taps::forget_ended() {
  std::erase_if(taps_, [](const std::weak_ptr<Tap>& tap) { return tap.expired(); });
}

}  // namespace rollway::pipeline
