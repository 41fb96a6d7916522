#include "shared/interceptors/common/event_metric.h"

#include <algorithm>

#include "shared/base/text.h"

namespace rollway::interceptors {

void EventMetric::add(const std::string& labels, double value, int64_t time, size_t max_series) {
  const size_t bucket = std::ranges::lower_bound(shape_.bounds, value) - shape_.bounds.begin();
  const std::lock_guard lock(mutex_);
  Series& series = find_or_add(labels, time, max_series);
  ++series.count;
  series.sum += value;
  series.updated = time;
  if (bucket < series.buckets.size()) ++series.buckets[bucket];
}

EventMetric::Series& EventMetric::find_or_add(const std::string& labels, int64_t time, size_t max_series) {
  if (const auto found = series_.find(labels); found != series_.end()) return found->second;
  if (series_.size() >= max_series && Millis(std::abs(time - swept_at_)) >= 1min) {
    swept_at_ = time;
    std::erase_if(series_,
                  [time](const auto& entry) { return Millis(time - entry.second.updated) >= kIdleTime; });
  }
  std::string key = series_.size() < max_series ? labels : "";
  for (size_t i = 0; series_.size() >= max_series && i < shape_.labels.size(); ++i)
    key.append(kOther).push_back('\0');
  Series& series = series_[key];
  series.buckets.resize(shape_.bounds.size());
  return series;
}

std::vector<EventMetric::Series> EventMetric::series() const {
  std::vector<Series> all;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, series] : series_) {
      all.emplace_back(series).labels = split(key, '\0');
      all.back().labels.pop_back();
    }
  }
  std::ranges::sort(all, {}, &Series::labels);
  return all;
}

}  // namespace rollway::interceptors
