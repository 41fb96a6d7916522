#include "node/net/server/memory_budget.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace rollway::net {
namespace {

constexpr size_t kLimit = 256 * kKiB;
constexpr size_t kRead = 32 * kKiB;

TEST(MemoryBudget, LetsOneConnectionAtATimeExceedTheLimit) {
  MemoryBudget budget;
  budget.set_limit(kLimit);
  MemoryBudget::Usage first;
  MemoryBudget::Usage second;
  budget.set_usage(first, kLimit / 2);
  budget.set_usage(second, kLimit / 2);

  EXPECT_TRUE(budget.may_grow(second, kRead));
  budget.set_usage(second, kLimit);
  EXPECT_FALSE(budget.may_grow(first, kRead));
  EXPECT_TRUE(budget.may_grow(second, kRead));

  budget.set_usage(second, 0);
  EXPECT_TRUE(budget.may_grow(first, kRead));
}

TEST(MemoryBudget, AlwaysPassesSmallMessages) {
  MemoryBudget budget;
  budget.set_limit(kLimit);
  MemoryBudget::Usage large;
  budget.set_usage(large, kLimit);
  ASSERT_TRUE(budget.may_grow(large, kRead));
  EXPECT_TRUE(budget.may_grow({}, MemoryBudget::kAllowance));
  EXPECT_FALSE(budget.may_grow({}, MemoryBudget::kAllowance + 1));
}

TEST(MemoryBudget, InterleavedMessagesAllFinishWithinTheBound) {
  constexpr size_t kMessage = 2 * kLimit;
  MemoryBudget budget;
  budget.set_limit(kLimit);
  std::vector<MemoryBudget::Usage> usages(50);
  std::vector<MemoryBudget::Usage*> unfinished;
  unfinished.reserve(usages.size());
  for (MemoryBudget::Usage& usage : usages) unfinished.push_back(&usage);

  std::minstd_rand random(7);
  size_t peak = 0;
  for (int turn = 0; turn < 1'000'000 && !unfinished.empty(); ++turn) {
    MemoryBudget::Usage* usage = unfinished[random() % unfinished.size()];
    if (!budget.may_grow(*usage, kRead)) continue;
    budget.set_usage(*usage, usage->bytes + kRead);
    peak = std::max(peak, budget.used());
    if (usage->bytes < kMessage) continue;
    budget.set_usage(*usage, 0);
    std::erase(unfinished, usage);
  }
  EXPECT_TRUE(unfinished.empty());
  EXPECT_LE(peak, kLimit + kMessage);
}

}  // namespace
}  // namespace rollway::net
