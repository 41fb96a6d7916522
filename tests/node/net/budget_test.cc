#include "node/net/server/budget.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace rollway::net {
namespace {

constexpr size_t kLimit = 256 * kKiB;
constexpr size_t kRead = 32 * kKiB;

TEST(Budget, LetsOneAtATimeOverdraw) {
  Budget budget;
  budget.set_limit(kLimit);
  Budget::Account first;
  Budget::Account second;
  budget.hold(first, kLimit / 2);
  budget.hold(second, kLimit / 2);

  EXPECT_TRUE(budget.may_draw(second, kRead));
  budget.hold(second, kLimit);
  EXPECT_FALSE(budget.may_draw(first, kRead));
  EXPECT_TRUE(budget.may_draw(second, kRead));

  budget.hold(second, 0);
  EXPECT_TRUE(budget.may_draw(first, kRead));
}

TEST(Budget, AlwaysPassesSmallMessages) {
  Budget budget;
  budget.set_limit(kLimit);
  Budget::Account large;
  budget.hold(large, kLimit);
  ASSERT_TRUE(budget.may_draw(large, kRead));
  EXPECT_TRUE(budget.may_draw({}, Budget::kAllowance));
  EXPECT_FALSE(budget.may_draw({}, Budget::kAllowance + 1));
}

TEST(Budget, InterleavedMessagesAllFinishWithinTheBound) {
  constexpr size_t kMessage = 2 * kLimit;
  Budget budget;
  budget.set_limit(kLimit);
  std::vector<Budget::Account> accounts(50);
  std::vector<Budget::Account*> unfinished;
  unfinished.reserve(accounts.size());
  for (Budget::Account& account : accounts) unfinished.push_back(&account);

  std::minstd_rand random(7);
  size_t peak = 0;
  for (int turn = 0; turn < 1'000'000 && !unfinished.empty(); ++turn) {
    Budget::Account* account = unfinished[random() % unfinished.size()];
    if (!budget.may_draw(*account, kRead)) continue;
    budget.hold(*account, account->held + kRead);
    peak = std::max(peak, budget.used());
    if (account->held < kMessage) continue;
    budget.hold(*account, 0);
    std::erase(unfinished, account);
  }
  EXPECT_TRUE(unfinished.empty());
  EXPECT_LE(peak, kLimit + kMessage);
}

}  // namespace
}  // namespace rollway::net
