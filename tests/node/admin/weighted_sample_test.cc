#include "node/admin/weighted_sample.h"

#include <gtest/gtest.h>

namespace rollway::admin {
namespace {

void offer(WeightedSample& sample, const Json& item, size_t size) {
  if (sample.offer(size)) sample.add(item, size);
}

TEST(WeightedSample, AShortStreamIsKeptWholeAndInOrder) {
  WeightedSample sample(10, 1000, 1);
  for (int i = 0; i < 10; ++i) offer(sample, i, 1 + i);
  const auto items = sample.take();
  ASSERT_EQ(items.size(), 10);
  for (int i = 0; i < 10; ++i) {
    EXPECT_EQ(items[i].first.integer(), i);
    EXPECT_EQ(items[i].second, 1);
  }
}

TEST(WeightedSample, WeightsEstimateEachPartOfTheStreamUnderEitherLimit) {
  constexpr int kRuns = 50;
  for (const size_t max_bytes : {size_t{1'000'000}, size_t{30'000}}) {
    std::map<std::string, double> counts;
    for (int seed = 0; seed < kRuns; ++seed) {
      WeightedSample sample(200, max_bytes, seed);
      for (int i = 0; i < 2000; ++i) offer(sample, "early", 50);
      for (int i = 0; i < 5; ++i) offer(sample, "large", 10'000);
      for (int i = 0; i < 3000; ++i) offer(sample, "late", 100);
      EXPECT_EQ(sample.seen(), 5005);
      const auto items = sample.take();
      EXPECT_LE(items.size(), 200);
      for (const auto& [item, weight] : items) counts[item.text()] += weight / kRuns;
    }
    EXPECT_NEAR(counts["early"], 2000, 300);
    EXPECT_NEAR(counts["large"], 5, 1);
    EXPECT_NEAR(counts["late"], 3000, 300);
  }
}

}  // namespace
}  // namespace rollway::admin
