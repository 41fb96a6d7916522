#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <random>
#include <utility>
#include <vector>

#include "shared/json/json.h"

namespace rollway::admin {

// A bounded random sample of a stream, in which an item's chance grows with its size. So a rare large event
// is seldom missed. A sum over the sample, with each item times its weight, estimates that sum over the
// stream without bias.
//
// This is weighted reservoir sampling. Each item has an exponentially distributed key, divided by its size,
// and the lowest keys stay. Random numbers are drawn only for the items that enter.
class WeightedSample {
 public:
  WeightedSample(size_t max_items, size_t max_bytes, uint64_t seed)
      : max_items_(max_items), max_bytes_(max_bytes), random_(seed) {}

  // Counts an item, whose size is at least 1. If this returns true, call add() next.
  bool offer(size_t size) {
    ++seen_;
    offered_size_ = static_cast<double>(size);
    skip_ -= offered_size_;
    return skip_ < 0;
  }
  // `bytes` is what it counts against the limit.
  void add(Json item, size_t bytes);

  int64_t seen() const { return seen_; }
  // The items in the order of the stream, each with its weight. Once only.
  std::vector<std::pair<Json, double>> take();

 private:
  struct Entry {
    Json item;
    int64_t number;
    double size;
    size_t bytes;
  };

  // That an item of this size has a key below the threshold.
  double chance(double size) const;

  const size_t max_items_;
  const size_t max_bytes_;
  std::mt19937_64 random_;
  std::multimap<double, Entry> by_key_;
  double threshold_ = std::numeric_limits<double>::infinity();  // the lowest key that was left out
  double skip_ = 0;  // the sizes to pass before the next item enters
  double offered_size_ = 0;
  size_t bytes_ = 0;
  int64_t seen_ = 0;
};

}  // namespace rollway::admin
