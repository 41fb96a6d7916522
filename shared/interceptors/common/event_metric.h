#pragma once

#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "shared/base/time.h"

namespace rollway::interceptors {

// The series of a counter or a histogram that `metric` steps feed. Any thread may call it.
class EventMetric {
 public:
  // All labels have this value in the series of the events that found no room for their own.
  static constexpr std::string_view kOther = "_other";
  static constexpr size_t kMaxLabelSize = 128;
  // When there is no room, series that have had no event for this long make some.
  static constexpr Millis kIdleTime = 1h;

  struct Shape {
    std::string name;
    std::vector<std::string> labels;
    bool is_histogram = false;
    std::vector<double> bounds;  // of the buckets, ascending, without +Inf
  };

  struct Series {
    std::vector<std::string> labels;
    uint64_t count = 0;
    double sum = 0;
    std::vector<uint64_t> buckets;  // one for each bound; not cumulative
    int64_t updated = 0;            // in milliseconds since 1970
  };

  explicit EventMetric(Shape shape) : shape_(std::move(shape)) {}

  const Shape& shape() const { return shape_; }

  // `labels` has each label's value, as valid UTF-8, and a NUL after it.
  void add(const std::string& labels, double value, int64_t time, size_t max_series);
  // Sorted by their labels.
  std::vector<Series> series() const;

 private:
  Series& find_or_add(const std::string& labels, int64_t time, size_t max_series);

  const Shape shape_;
  mutable std::mutex mutex_;
  std::unordered_map<std::string, Series> series_;
  int64_t swept_at_ = 0;
};

}  // namespace rollway::interceptors
