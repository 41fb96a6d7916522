#include "node/admin/weighted_sample.h"

#include <algorithm>
#include <cmath>

namespace rollway::admin {

double WeightedSample::chance(double size) const { return -std::expm1(-size * threshold_); }

void WeightedSample::add(Json item, size_t bytes) {
  const double draw = std::uniform_real_distribution<double>(0, chance(offered_size_))(random_);
  by_key_.emplace(-std::log1p(-draw) / offered_size_, Entry{std::move(item), seen_, offered_size_, bytes});
  bytes_ += bytes;
  while (by_key_.size() > max_items_ || bytes_ > max_bytes_) {
    const auto last = std::prev(by_key_.end());
    threshold_ = last->first;
    bytes_ -= last->second.bytes;
    by_key_.erase(last);
  }
  skip_ = std::exponential_distribution<double>()(random_) / threshold_;
}

std::vector<std::pair<Json, double>> WeightedSample::take() {
  std::vector<Entry*> entries;
  entries.reserve(by_key_.size());
  for (auto& [key, entry] : by_key_) entries.push_back(&entry);
  std::ranges::sort(entries, {}, &Entry::number);
  std::vector<std::pair<Json, double>> items;
  items.reserve(entries.size());
  for (Entry* entry : entries) items.emplace_back(std::move(entry->item), 1 / chance(entry->size));
  return items;
}

}  // namespace rollway::admin
